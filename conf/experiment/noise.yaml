about: How much sensor noise each segmenter bears.
command: run
n: 32
sweep:
  segmenter: [log_ann, frangi, unet]
  generator.camera.noise: [0, 2, 4, 8, 16]

about: How much blur each segmenter bears.
command: run
n: 32
sweep:
  segmenter: [log_ann, frangi, unet]
  generator.camera.blur: [0, 0.5, 1, 2, 4]

about: How faint the vessels may be.
command: run
n: 32
sweep:
  segmenter: [log_ann, frangi, unet]
  generator.vessels.contrast: [0.25, 0.5, 0.75, 1, 1.5]

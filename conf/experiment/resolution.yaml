about: How scores depend on the image's width.
command: run
n: 32
sweep:
  segmenter: [log_ann, frangi, unet]
  generator.width: [438, 584, 876, 1314, 1752]

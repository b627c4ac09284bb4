about: How much lesions mislead each segmenter.
command: run
n: 32
sweep:
  segmenter: [log_ann, frangi, unet]
  generator.lesions.severity: [0, 0.25, 0.5, 0.75, 1]

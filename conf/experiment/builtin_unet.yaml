about: Rebuilds the shipped U-Net, from phantoms of the three built-in cameras.
command: train
name: builtin_unet
segmenter: unet
target: all
truth: traced
n: 480
# HRF comes twice, since its fine vessels are the hardest to learn.
atlases: [hrf, fives, hrf, chase]
generator: varied
generator.width: 1024
generator.view.zoom: [0.8, 1.1]
# Where every disc has a crescent, the network takes the edge of a plain one for that.
generator.disc.atrophy: null
generator.vessels.contrast: [0.6, 1.4]
generator.vessels.calibre: [0.85, 1.3]
generator.vessels.tortuosity: [0.6, 2.2]
segmenter.width: 32
segmenter.depth: 5
segmenter.patch: 128
segmenter.batch: 6
segmenter.augmentation: 0.7
segmenter.steps: 14000
segmenter.kind_steps: 8000
segmenter.crossing_steps: 7500
segmenter.landmark_steps: 5000

about: Fiorini's Tables 4.1 to 4.3; phantoms from healthy HRF, and Soares trained on its glaucoma images.
command: realism
name: fiorini_chapter4
dataset: hrf
dataset.subset: healthy
dataset.split: all
generator: fiorini
atlases: [pixels]
fit_on: {split: all}
segmenter: soares
retrain: true
train_on: {subset: glaucoma, split: all}
parts: [noise, detection]
n: 60
thesis: true

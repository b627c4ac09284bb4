about: Baroni's Table 2 and its ROC figure, trained on STARE's first ten and tested on the last ten.
command: table
name: baroni_table2
dataset: stare
methods: [hoover, staal, soares, mf_fdog, log_ann]
coarse_sigmas: [2, 3, 4]
paper: Baroni et al., Table 2, whose rows for other authors and the observer count all twenty images
published:
  observer_all: {specificity: 0.9390, sensitivity: 0.8949, accuracy: 0.9354}
  hoover: {specificity: 0.9567, sensitivity: 0.6751, accuracy: 0.9267}
  staal: {specificity: 0.9810, sensitivity: 0.6970, accuracy: 0.9516}
  soares: {specificity: 0.9748, sensitivity: 0.7165, accuracy: 0.9480}
  mf_fdog: {specificity: 0.9753, sensitivity: 0.7177, accuracy: 0.9484}
  log_ann: {specificity: 0.9872, sensitivity: 0.6306, accuracy: 0.9478}

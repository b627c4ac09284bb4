about: Baroni's Table 1 and its ROC figure, on a copy of DRIVE that has the test labels.
command: table
name: baroni_table1
dataset: drive
methods: [staal, soares, mf_fdog, log_ann]
coarse_sigmas: [2, 3, 4]
# Its LoG-ANN row implies 11.0% vessels, where DRIVE's field of view has 12.7%.
paper: Baroni et al., Table 1, whose LoG-ANN accuracy is higher than its sensitivity and specificity allow
published:
  observer: {specificity: 0.9725, sensitivity: 0.7761, accuracy: 0.9473}
  staal: {specificity: 0.9773, sensitivity: 0.7194, accuracy: 0.9442}
  soares: {specificity: 0.9788, sensitivity: 0.7283, accuracy: 0.9466}
  mf_fdog: {specificity: 0.9724, sensitivity: 0.7120, accuracy: 0.9382}
  log_ann: {specificity: 0.9861, sensitivity: 0.6516, accuracy: 0.9493}

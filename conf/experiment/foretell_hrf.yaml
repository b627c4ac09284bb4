about: Whether phantoms foretell scores on HRF, and can replace its labels.
command: realism
name: foretell_hrf
dataset: hrf
parts: [appearance, foretelling, variants, curves, training]
atlases: [fitted, pixels]
n: 60
curves.n: 30

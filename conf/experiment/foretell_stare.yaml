about: Whether phantoms foretell scores on STARE, and can replace its labels.
command: realism
name: foretell_stare
dataset: stare
parts: [appearance, foretelling, variants, curves, training]
atlases: [fitted, pixels]
n: 60
curves.n: 30

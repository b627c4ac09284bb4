about: Whether phantoms foretell scores on a folder with splits.csv, and can replace its labels.
command: realism
name: foretell_folder
dataset: folder
parts: [appearance, foretelling, variants, curves, training]
atlases: [fitted, pixels]
n: 60
curves.n: 30

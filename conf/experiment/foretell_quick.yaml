about: Where phantoms are too easy or too hard, judged on the training split alone; for work on the generator.
command: realism
name: foretell_quick
dataset.split: train
parts: [appearance, foretelling]
n: 20

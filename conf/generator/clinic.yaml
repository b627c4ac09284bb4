# A mixed clinic: each disease in about a third of the eyes.
defaults: [phantom, _self_]
disc: {cdr: [0.2, 0.8]}
lesions: {severity: [0.1, 0.8], prevalence: 0.35}
vessels: {hypertension: [0, 0.5]}

defaults: [phantom, _self_]
background: {fibres: [0, 0.5]}
disc: {cdr: [0.65, 0.9], atrophy: [0.1, 0.6]}
lesions: {severity: 0}

defaults: [phantom, _self_]
disc: {cdr: [0.2, 0.5]}
lesions: {severity: 0}

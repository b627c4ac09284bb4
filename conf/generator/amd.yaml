# Age-related macular degeneration.
defaults: [phantom, _self_]
background: {reflex: 0}
lesions: {severity: 0, drusen: [0.3, 0.9]}

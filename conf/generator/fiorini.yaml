# The thesis's setting: healthy, an averaged background, the disc of Table 3.6, and real vessel masks.
defaults: [phantom, _self_]
background: {average: true, reflex: 0}
disc: {thesis: true, tilt: 0, atrophy: 0}
lesions: {severity: 0}
vessels: {borrowed: true}

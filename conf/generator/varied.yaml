# Wider than any one camera, for training networks. It does not foretell scores; generator=phantom does.
defaults: [phantom, _self_]
spread: [0.8, 1.3]
view: {centre: either, zoom: [0.75, 1]}
background: {pigment: [-0.4, 0.9], texture: [0.5, 2], choroid: [0, 2.5], fibres: [0, 2.5]}
disc: {size: [0.85, 1.15], cdr: [0.15, 0.85], atrophy: [0, 0.5]}
lesions: {severity: [0, 0.9], prevalence: 0.4}
vessels: {contrast: [0.7, 1.45], density: [0.65, 1.15], tortuosity: [0.6, 1.8], calibre: [0.8, 1.2], reflex: [0, 1.8]}
camera:
  noise: [0, 1.5]
  defocus: [0, 1.3]
  haze: [0, 0.25]
  uneven: [0, 1]
  exposure: [-0.5, 0.3]
  colour_cast: [0, 0.4]
  dust: [0, 3]
  flare: [0, 0.15]
tracing: {missed: [0.8, 1.2], tremor: 0.3}

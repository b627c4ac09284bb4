defaults: [phantom, _self_]
lesions:
  microaneurysms: [0.3, 0.9]
  dot_haemorrhages: [0.2, 0.8]
  blot_haemorrhages: [0.1, 0.7]
  flame_haemorrhages: [0, 0.5]
  hard_exudates: [0.1, 0.8]
  cotton_wool_spots: [0, 0.6]
  laser_scars: 0
  drusen: 0

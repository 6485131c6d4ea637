format: 1
version: 3
sensors:
  thumb:
    type: six_axis
    method: made up
    matrix:
    - [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    - [0.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    - [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]
    - [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]
    - [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    - [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    per: volt
    limits_v: [-9.95, 9.95]
    mount:
      displacement_m: [0, 0, 0.02]
      rotation_deg: [45, 0, 0]
  hand:
    type: two_link
    offset_rad: [0.7, 1.5]

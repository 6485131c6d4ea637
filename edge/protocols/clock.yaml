# Planar reaches to eight targets 14 cm from the centre, out and back. One attempt is one turn of
# 16 reaches. North (+y) is away from the subject, and east (+x) is to their right.
name: clock
feature_set: reach
attempts: 3
min_valid_trials: 12
timeout_s: 12
arm: {shoulder_m: [0.15, -0.40]}
tasks:
  - {name: n_out, start_m: [0, 0], target_m: [0, 0.14]}
  - {name: n_back, start_m: [0, 0.14], target_m: [0, 0], in_place: true}
  - {name: ne_out, start_m: [0, 0], target_m: [0.098995, 0.098995]}
  - {name: ne_back, start_m: [0.098995, 0.098995], target_m: [0, 0], in_place: true}
  - {name: e_out, start_m: [0, 0], target_m: [0.14, 0]}
  - {name: e_back, start_m: [0.14, 0], target_m: [0, 0], in_place: true}
  - {name: se_out, start_m: [0, 0], target_m: [0.098995, -0.098995]}
  - {name: se_back, start_m: [0.098995, -0.098995], target_m: [0, 0], in_place: true}
  - {name: s_out, start_m: [0, 0], target_m: [0, -0.14]}
  - {name: s_back, start_m: [0, -0.14], target_m: [0, 0], in_place: true}
  - {name: sw_out, start_m: [0, 0], target_m: [-0.098995, -0.098995]}
  - {name: sw_back, start_m: [-0.098995, -0.098995], target_m: [0, 0], in_place: true}
  - {name: w_out, start_m: [0, 0], target_m: [-0.14, 0]}
  - {name: w_back, start_m: [-0.14, 0], target_m: [0, 0], in_place: true}
  - {name: nw_out, start_m: [0, 0], target_m: [-0.098995, 0.098995]}
  - {name: nw_back, start_m: [-0.098995, 0.098995], target_m: [0, 0], in_place: true}

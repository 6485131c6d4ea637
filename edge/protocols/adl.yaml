# Six activities of daily living, pushed against objects that cannot move.
name: adl
feature_set: isometric
attempts: 3
tasks:
  - {name: glass, prompt: "Drink from the glass"}
  - {name: key, prompt: "Turn the key"}
  - {name: spoon, prompt: "Pick up the spoon"}
  - {name: bag, prompt: "Lift the bag"}
  - {name: reach, prompt: "Reach for the bottle"}
  - {name: carry, prompt: "Carry the bottle to the other side"}

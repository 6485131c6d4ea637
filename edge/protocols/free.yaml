# Any movement with no target. A trial ends when the hand has moved and come to rest.
name: free
feature_set: reach
attempts: 3
min_valid_trials: 3
timeout_s: 30
# Rest is the only sign of the end here, so it must outlast the pause after a false start.
settle_s: 1.25
tasks:
  - {name: move, prompt: "Make the movement, then hold still"}

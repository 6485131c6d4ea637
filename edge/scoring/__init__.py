"""From an assessment's trials to its score, or to the reason why it has none."""

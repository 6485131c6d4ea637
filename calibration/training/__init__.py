"""From a cohort to a model: its table of features, its figures, its factors and its graph."""

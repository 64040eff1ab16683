"""An entry: one prediction for each item of a task, from a recipe or a trained model."""

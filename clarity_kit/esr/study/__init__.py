"""The paper's study: both model variants, their band importance, and the report."""

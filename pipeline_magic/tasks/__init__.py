"""`pipeline.yaml`: scripts, notebooks, functions and SQL as tasks."""

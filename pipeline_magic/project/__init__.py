"""A project: its root, configuration, modules and pipelines, and the `Context` that ties them to the engine."""

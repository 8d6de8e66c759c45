"""A project: its root, configuration, modules and pipelines, tied to the engine by `Context`."""

# Kedro applies a logging configuration when it is imported. This one changes nothing.
version: 1
incremental: true

"""Scripts and notebooks as tasks, each in a process of its own.

`run.py` is the caller's side. `launch.py` gets a process from `server.py`, in which `worker.py` runs the
cells and sends back what they show.
"""

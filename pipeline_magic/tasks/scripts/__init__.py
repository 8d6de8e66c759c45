"""Scripts and notebooks as tasks, each in a process of its own.

`run.py` is the caller's side. `launch.py` gets a process from `server.py`, in which `worker.py` runs the
cells and sends back what they show.
"""

from pipeline_magic.tasks.scripts.run import run_script

__all__ = ["run_script"]

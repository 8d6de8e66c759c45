"""Cells in a Jupyter kernel, such as R's, through nbclient."""

import re
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
lazy from nbclient import NotebookClient
lazy from nbclient.exceptions import CellExecutionError, DeadKernelError
lazy from nbformat.v4 import new_code_cell, new_notebook

from pipeline_magic.errors import suggest
from pipeline_magic.tasks.scripts.job import CELL, FAILED, METADATA, REFUSED, Job, Send
from pipeline_magic.tasks.scripts.schemas import import_jsonschema

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NO_R = (
    "it needs R with IRkernel, and Jupyter has no kernel `ir`. On Debian and Ubuntu, run "
    '`apt install r-cran-irkernel`. Elsewhere, in R: `install.packages("IRkernel"); IRkernel::installspec()`.'
)


def execute(job: Job, send: Send) -> None:
    name, specs = str(job.kernel), KernelSpecManager()
    known = specs.find_kernel_specs()
    if name.lower() not in known:
        remedy = suggest(name, known) or " `jupyter kernelspec list` shows those that it has."
        send(REFUSED, {"message": _NO_R if name == "ir" else f"Jupyter has no kernel `{name}`.{remedy}"})
        return
    spec = specs.get_kernel_spec(name)
    send(
        METADATA, {"kernelspec": {"name": name, "display_name": spec.display_name, "language": spec.language}}
    )
    _run(job, send)


def _run(job: Job, send: Send) -> None:
    import_jsonschema()

    class Client(NotebookClient):
        def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
            send(msg["msg_type"], msg["content"])
            return super().process_message(msg, cell, cell_index)

    cells = [
        new_code_cell(cell, metadata={"tags": ["raises-exception"] * (index in job.may_fail)})
        for index, cell in enumerate(job.cells)
    ]
    notebook = new_notebook(cells=cells)
    started: list[int] = []

    def start(cell: Any, cell_index: int) -> None:
        started.append(cell_index)
        send(CELL, {"index": cell_index})

    try:
        client = Client(notebook, kernel_name=job.kernel, on_cell_start=start, record_timing=False)
        client.execute(cwd=job.root)
    except CellExecutionError as error:
        shown = [output for output in notebook.cells[started[-1]].outputs if output.output_type == "error"]
        trace = _COLOUR.sub("", "\n".join(line for output in shown for line in output.traceback))
        send(FAILED, {"name": error.ename, "value": error.evalue.strip(), "line": None, "traceback": trace})
    except DeadKernelError:
        send(FAILED, {"name": "its kernel died", "value": "", "line": None, "traceback": ""})
    except (OSError, RuntimeError) as error:
        message = f"the kernel `{job.kernel}` did not start ({error}). Install it again."
        send(REFUSED, {"message": message})
    send(METADATA, dict(notebook.metadata))

"""Peers' environments, kernels, and the tables that the workloads print."""

import ast
import json
import os
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
PEERS = {
    "kedro": [
        "kedro==1.9.*",
        "kedro-datasets[pandas-csvdataset,pandas-exceldataset,pandas-parquetdataset]",
        "ipykernel",
        "python-calamine",
        "scikit-learn",
    ],
    "ploomber": ["ploomber==0.23.*", "pandas", "pyarrow", "seaborn"],
    "hamilton": ["sf-hamilton==1.90.*", "pyarrow"],
}
# Ploomber requires Notebook 6, whose Jupyter client fails on Python 3.15.
PYTHONS = {"ploomber": "python3.14"}
OURS = "pipeline-magic"
COMMAND = [sys.executable, "-m", "pipeline_magic"]
_TIMER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
with open(sys.argv[1], "w") as note:
    print(time.perf_counter() - started, megabytes, file=note)
sys.exit(status != 0)
"""


def set_environment():
    """No peer sends telemetry, and every side runs from compiled bytecode."""
    os.environ.update(DO_NOT_TRACK="1", KEDRO_DISABLE_TELEMETRY="1", HAMILTON_TELEMETRY_ENABLED="false")
    os.environ.update(PLOOMBER_STATS_ENABLED="false", PLOOMBER_VERSION_CHECK_DISABLED="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def peer(name):
    """The Python of a peer's own environment, which is made on first use."""
    folder = REPO / "benchmarks" / ".peers" / name
    if not (folder / "installed").exists():
        subprocess.run([PYTHONS.get(name, sys.executable), "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))


class Seconds(float):
    """With the peak memory of the largest process that it took."""

    def __new__(cls, seconds, megabytes):
        self = super().__new__(cls, seconds)
        self.megabytes = megabytes
        return self


def run(command, folder):
    """The seconds that a whole process takes, and its output."""
    with tempfile.NamedTemporaryFile("r") as note:
        # A process inherits its parent's peak, so a small one starts it.
        timer = [sys.executable, "-S", "-c", _TIMER, note.name, *map(str, command)]
        done = subprocess.run(timer, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stdout + done.stderr)
        return Seconds(*map(float, note.read().split())), done.stdout


def run_timing_itself(command, folder):
    """For a script whose last line is a JSON list that starts with the seconds of the part that counts."""
    whole, output = run(command, folder)
    seconds, *rest = last_json(output)
    return Seconds(seconds, whole.megabytes), *rest


def last_json(output):
    return json.loads(output.strip().splitlines()[-1])


@contextmanager
def kernel(python, folder):
    """Yields `execute`, which returns the seconds until the kernel is idle, or an expression's value."""
    from jupyter_client import KernelManager

    manager = KernelManager()
    manager.kernel_spec.argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(cwd=str(folder), stderr=subprocess.DEVNULL)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)

    def execute(code, cell_id=None, value=None):
        content = {"code": code, "silent": False, "user_expressions": {"value": value} if value else {}}
        metadata = {"cellId": cell_id, "deletedCells": []} if cell_id else {}
        message = client.session.msg("execute_request", content, metadata=metadata)
        started = time.perf_counter()
        client.shell_channel.send(message)
        while True:
            answer = client.get_iopub_msg(timeout=600)
            is_ours = answer["parent_header"].get("msg_id") == message["header"]["msg_id"]
            if is_ours and answer["content"].get("execution_state") == "idle":
                break
        seconds = time.perf_counter() - started
        while (reply := client.get_shell_msg(timeout=600))["msg_type"] != "execute_reply":
            pass
        if reply["content"]["status"] != "ok":
            raise SystemExit("\n".join(reply["content"]["traceback"]))
        if value:
            return ast.literal_eval(reply["content"]["user_expressions"]["value"]["data"]["text/plain"])
        return seconds

    try:
        yield execute
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def agree(answers):
    if len(set(answers)) != 1:
        raise SystemExit(f"The sides give different answers: {answers}")


def report(title, samples, ours=None):
    """Medians with their range, and each as a multiple of ours, with that ratio's range over the rounds."""
    print(f"\n{title}")
    for side, seconds in samples.items():
        median = statistics.median(seconds)
        ratio = ""
        if ours:
            rounds = [theirs / own for theirs, own in zip(seconds, samples[ours], strict=True)]
            ratio = f"{median / statistics.median(samples[ours]):7.2f}x ({min(rounds):.2f}-{max(rounds):.2f})"
        spread = f"({min(seconds) * 1000:.2f}-{max(seconds) * 1000:.2f})"
        peak = max(getattr(each, "megabytes", 0) for each in seconds)
        memory = f"{peak:7.0f} MB" if peak else ""
        print(f"  {side:<44}{median * 1000:10.2f} ms  {spread:<22}{ratio}{memory}", flush=True)

import argparse
import compileall
import tempfile
from pathlib import Path

from benchmarks import (
    cells,
    commands,
    common,
    datasets,
    flights,
    large_frame,
    large_input,
    many_nodes,
    panel,
    runners,
    scripts,
)

WORKLOADS = {
    "first-run": flights.first_run,
    "through-csv": flights.through_csv,
    "live-edit": flights.live_edit,
    "scripts": scripts.measure,
    "many-nodes": many_nodes.measure,
    "growth": many_nodes.growth,
    "large-frame": large_frame.measure,
    "runners": runners.measure,
    "commands": commands.measure,
    "datasets": datasets.measure,
    "cells": cells.measure,
    "large-input": large_input.measure,
    "panel": panel.measure,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(WORKLOADS)}")
parser.add_argument("--repeats", type=int, default=5)
parser.add_argument(
    "--data", type=Path, help="a folder with Kedro's spaceflights files, instead of generated ones"
)
options = parser.parse_args()

common.set_environment()
compileall.compile_dir(common.REPO / "pipeline_magic", quiet=1)
for name in options.workloads or WORKLOADS:
    with tempfile.TemporaryDirectory() as folder:
        WORKLOADS[name](Path(folder), options)

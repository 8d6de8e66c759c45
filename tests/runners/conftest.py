import json
import os
import subprocess
import sys
import time

import psutil
import pytest


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Cluster:
    """A real scheduler and two workers on loopback, started in an empty folder."""

    def __init__(self, folder):
        self._folder, self._processes = folder, []
        file = folder / "scheduler.json"
        self._start(
            "scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        self.address = json.loads(until(lambda: file.exists() and file.read_text()))["address"]
        self.add_workers(2)

    def _start(self, kind, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1"]
        log = self._folder / f"{len(self._processes)}.log"
        with log.open("w") as file:
            self._processes.append(
                subprocess.Popen(
                    [*command, "--no-dashboard", *arguments],
                    cwd=self._folder,
                    env=os.environ | {"MPLBACKEND": "agg", "DASK_TEMPORARY_DIRECTORY": str(self._folder)},
                    stdout=file,
                    stderr=file,
                )
            )
        return log

    def add_workers(self, count):
        options = ("--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")
        for log in [self._start("worker", self.address, *options) for _ in range(count)]:
            until(lambda log=log: "Registered to" in log.read_text())

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def cluster(private_environment, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


RUNNERS = ["SequentialRunner", "ThreadRunner", "ParallelRunner", "DaskRunner"]


def on(*runners):
    """Each runner's tests stay together, so that they share one kernel and one cluster."""
    cases = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in runners]
    return pytest.mark.parametrize("runner", cases, indirect=True)


on_every_runner = on(*RUNNERS)
on_several_workers = on(*RUNNERS[1:])
on_other_processes = on(*RUNNERS[2:])


@pytest.fixture(scope="session")
def runner(request):
    """The flags that choose it."""
    flags = {"DaskRunner": lambda: ["--address", request.getfixturevalue("cluster").address]}
    flags["SequentialRunner"] = list
    return ["--runner", request.param, *flags.get(request.param, lambda: ["--workers", "2"])()]

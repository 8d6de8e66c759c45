import os
import sys
from contextlib import ExitStack

import pytest

from tests.harness import Kernel, Project


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Kernels and processes use this interpreter, and leave the user's IPython and Jupyter folders alone."""
    home = tmp_path_factory.mktemp("jupyter")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"):
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        for name in ("DO_NOT_TRACK", "KEDRO_DISABLE_TELEMETRY"):
            patch.setenv(name, "1")
        patch.setenv("PLOOMBER_STATS_ENABLED", "false")
        patch.setenv("PLOOMBER_VERSION_CHECK_DISABLED", "true")
        # Hundreds of processes start, and each would compile the package again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.delenv("JPY_SESSION_NAME", raising=False)
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def put_on_path():
    """pytest's own would restore the whole path afterwards, with an earlier test's project on it."""
    with ExitStack() as undo:

        def put(folder):
            sys.path.insert(0, str(folder))
            undo.callback(sys.path.remove, str(folder))

        yield put


@pytest.fixture
def start_kernel():
    """Call it with a folder, and the notebook's name if the front end would give one."""
    kernels = []

    def start(folder, notebook=None):
        kernels.append(Kernel(folder, notebook))
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.stop()

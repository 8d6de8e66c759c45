import pytest

from tests.harness import LOAD


@pytest.fixture
def kernel(project, start_kernel):
    """A kernel in the project's root, with the extension loaded."""
    started = start_kernel(project.root)
    started.run(LOAD)
    return started

from pathlib import Path

import pytest

from ipujit import assemble


@pytest.fixture(params=["interp", "jit"])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program(root):
    return assemble(root / "examples" / "scale.S", Path(__file__).with_name("kernels.S"))

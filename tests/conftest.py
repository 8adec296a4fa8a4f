import os
from pathlib import Path

import pytest

# Sharding is tested on virtual devices, which must be asked for before JAX starts.
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")


@pytest.fixture(scope="session")
def data():
    """The folder of other people's networks and files."""
    if "TENSORBN_DATA" not in os.environ:
        pytest.skip("TENSORBN_DATA is not set")
    return Path(os.environ["TENSORBN_DATA"]).resolve()


@pytest.fixture(params=["numpy", "jax"])
def backend(request):
    return request.param

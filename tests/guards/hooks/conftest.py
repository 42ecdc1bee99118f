import pytest

from tests.support.frameworks import one_loop, scripted_model


@pytest.fixture(scope="package")
def model():
    with scripted_model() as model:
        yield model


@pytest.fixture(scope="package")
def run():
    with one_loop() as run:
        yield run

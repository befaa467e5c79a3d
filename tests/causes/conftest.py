from contextlib import ExitStack

import pytest

from lab.stepping import SteppedExporter


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def look_at(stack):
    return lambda database: stack.enter_context(SteppedExporter(database, {"discovery_interval": "1ms"}))

import json

import pytest

from lab.rendered import DASHBOARD


@pytest.fixture(scope="session")
def dashboard():
    """The committed JSON, which is what users import."""
    return json.loads(DASHBOARD.read_text())


@pytest.fixture(scope="session")
def panels(dashboard):
    return {panel["title"]: panel for panel in dashboard["panels"] if panel["type"] != "row"}

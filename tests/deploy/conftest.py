import pytest


@pytest.fixture
def password_server(own_server):
    """Asks `monitor` for its password."""
    own_server.stop()
    rules = "host all monitor 127.0.0.1/32 md5\nhost all all 127.0.0.1/32 trust\n"
    (own_server.data / "pg_hba.conf").write_text(rules)
    own_server.start()
    return own_server

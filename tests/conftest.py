import itertools

import pytest

from lab.postgres import Postgres
from lab.workload import REFERENCE_QUEUE

# In every test, the administrator is no superuser unless the test asks for one.
Postgres.managed = True

_names = (f"db{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def server():
    """Shared by the tests of one process. Autovacuum is on but never wakes, so that figures hold still."""
    with Postgres({"autovacuum_naptime": "1d"}) as postgres:
        yield postgres


@pytest.fixture
def new_database(server):
    created = []

    def create():
        created.append(server.create_database(next(_names)))
        return created[-1]

    yield create
    for database in created:
        database.drop()


@pytest.fixture
def database(new_database):
    return new_database()


@pytest.fixture
def own_server():
    """For tests that restart the server or change it as a whole.

    Another encoding is such a change: its statements can make all of pg_stat_statements unreadable.
    """
    with Postgres({"autovacuum_naptime": "1d"}) as postgres:
        yield postgres


@pytest.fixture
def queue(database):
    """A database with the reference queue in it, empty."""
    database.execute(REFERENCE_QUEUE)
    return database

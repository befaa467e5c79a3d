"""Sets Django up for the database that the script's first argument names."""

import sys

import django
from django.conf import settings
from psycopg.conninfo import conninfo_to_dict

server = conninfo_to_dict(sys.argv[1])
settings.configure(
    INSTALLED_APPS=["django_tasks", "django_tasks_db"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": server.pop("dbname"),
            "OPTIONS": server,
        }
    },
    TASKS={"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": ["emails", "reports"]}},
)
django.setup()

from django_tasks import task as task  # noqa: E402 - needs the settings

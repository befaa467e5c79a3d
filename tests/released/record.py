"""Rewrites printed/ from the checked-out code. Run it only at a release: python -m tests.released.record"""

import json

from lab.library_checks import discover
from tests.released import scene

COMMANDS = ("", "collect", "discover", "diagnose", "check-config")


def store(name, content):
    (scene.PRINTED / name).write_text(json.dumps(content, indent=1, sort_keys=True) + "\n")


def main():
    store("flags.json", {command: scene.flags(command) for command in COMMANDS})
    store("metrics.json", scene.declared_metrics())
    with scene.released_database() as database:
        (scene.PRINTED / "discovered.yml").write_text(discover(database.dsn(), scene.CONFIG))
        store("scrape.json", scene.series(scene.scrape(database.dsn(), config=scene.CONFIG)))
        with scene.incident(database):
            store("diagnosis_keys.json", sorted(scene.diagnosis_keys(database)))


if __name__ == "__main__":
    main()

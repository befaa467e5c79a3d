PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
POSTGRES_VERSIONS ?= 13 14 15 16 17 18 19

# The lab starts the exporter hundreds of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lint tools demo drills bench test-matrix test-libraries test-image test-slow test-kubernetes

test:
	@$(MAKE) --no-print-directory --jobs=2 lint tools
	$(BIN)/pytest -n 4 --dist loadfile

# These need only Python's own library, so they do not wait for the venv.
tools:
	$(PYTHON) -m lab.tools
	$(PYTHON) -m lab.deploy_tools

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: $(READY)
	@exec $(BIN)/python -m lab.demo $(INCIDENT)

drills: $(READY)
	$(BIN)/python -m lab.drills $(DRILLS)

bench: $(READY)
	$(BIN)/python -m lab.bench $(CASES)

test-matrix: $(READY)
	@for version in $(POSTGRES_VERSIONS); do \
		echo "PostgreSQL $$version"; \
		PG_VERSION=$$version $(BIN)/python -m lab.tools && \
		PG_VERSION=$$version $(BIN)/pytest -q -n 4 --dist loadfile \
			tests/causes tests/checks tests/collectors tests/db tests/diagnose tests/discover tests/poller tests/queues \
			tests/lab/test_postgres.py || exit 1; \
	done

test-libraries: $(READY)
	$(BIN)/pytest -m libraries

test-slow: $(READY)
	$(BIN)/pytest -n 2 -m slow

test-kubernetes: $(READY)
	$(BIN)/pytest -m kubernetes

test-image: $(READY)
	$(BIN)/pytest -m image

$(READY): pyproject.toml requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Install Python 3.11 or newer with venv (Debian: apt-get install python3 python3-venv), or set PYTHON=."; \
		exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt --editable .
	@touch $@

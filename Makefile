PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
UV := .uv/bin/uv
PARALLEL_PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-integration test-engines test-spark lint ui bench bench-quick lock

demo: $(INSTALLED)
	$(BIN)/web-analytics demo

test: $(INSTALLED)
	$(PARALLEL_PYTEST)
	@echo "Skipped: the slow tests, and those with Chromium, a bucket, PostgreSQL and DuckDB 1.4. make test-integration runs them."

# The slow tests, and those with real servers on loopback. A test whose server is not installed is reported as skipped.
OLD_DUCKDB := .venv/old-duckdb
test-integration: $(INSTALLED)
	test -x $(OLD_DUCKDB)/bin/python || $(UV) venv --quiet --python $(BIN)/python $(OLD_DUCKDB)
	$(UV) pip install --quiet --python $(OLD_DUCKDB)/bin/python 'duckdb==1.4.*'
	OLD_DUCKDB_PYTHON=$(abspath $(OLD_DUCKDB))/bin/python $(PARALLEL_PYTEST) -rs -m integration

# Compares the engines on real executors, in an increment of every model.
test-engines: $(INSTALLED)
	$(UV) pip install --quiet --python $(BIN)/python --constraint requirements.lock pyspark
	$(BIN)/pytest -q -m spark -k 'not built_first'

# Adds a first build on executors, and the model tests, forget, retention and verify with all work on Spark.
SPARK_TESTS ?= web_analytics_tests/models \
	web_analytics_tests/catalog/test_user_defined_models.py \
	web_analytics_tests/end_to_end/test_ga4_sample.py \
	web_analytics_tests/deletion/test_erasure.py::test_forget_erases_many_users_and_only_the_anonymous_events_of_a_device \
	web_analytics_tests/deletion/test_retention.py
test-spark: test-engines
	$(BIN)/pytest -q -m spark -k built_first
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not spark' --engine spark $(SPARK_TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

ui: $(INSTALLED)
	$(BIN)/web-analytics ui

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(if $(PEERS),--peers "$(PEERS)") $(ARGS)

bench-quick: $(INSTALLED)
	$(BIN)/python -m benchmarks --quick $(if $(AGAINST),--against "$(AGAINST)") $(ARGS)

lock: | $(UV)
	$(UV) pip compile --quiet --universal --upgrade --all-extras \
		--no-header --no-annotate --output-file requirements.lock pyproject.toml

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

# uv finds the Python that .python-version names, and downloads it if it is not installed.
.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed

$(INSTALLED): pyproject.toml requirements.lock .venv/pyvenv.cfg | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint requirements.lock --editable '.[dev]'
	touch $@

"""Runs the pipeline on a test data directory, with the calls that the Dagster assets make."""

import itertools
import json
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from web_analytics_assets.catalog.query import Query
from web_analytics_assets.config.data_directory import DataDirectory
from web_analytics_assets.deletion import erasure, unload
from web_analytics_assets.models.registry import load_built_in_catalog
from web_analytics_assets.pipeline.run import start_run
from web_analytics_tests.support.connections import attach_database, reuse_connection

DAY = date(2026, 1, 1)
SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public samples are absent")
_event_numbers = itertools.count()


def get_day(number):
    """Day 1 is 1 January 2026."""
    return DAY + timedelta(days=number - 1)


def make_event(device, time="10:00:00", user=None, *, on=1, **fields):
    row = {"event_id": f"e{next(_event_numbers):06}", "event_ts": f"{get_day(on)} {time}"}
    return row | {"device_id": device, "user_id": user} | fields


def resolve_model_name(table):
    """Return `table` if it is a full model name, or else its first match in any layer."""
    models = load_built_in_catalog().models
    matches = (name for name in models if name.partition(".")[2] == table)
    return table if table in models or "." in table else next(matches, f"marts.{table}")


class PipelineHarness:
    """With `models_only`, a run skips checks and publishing, and queries read the built tables."""

    def __init__(self, root, tables=None, *, models_only=False):
        self.tables, self.models_only = tables, models_only
        self.data_directory = DataDirectory.locate(root)
        self.data_directory.landing.mkdir(parents=True, exist_ok=True)
        self.rejection_messages, self.rejections = {}, {}
        self.check_results = {}
        self.model_results = {}
        self._file_numbers = itertools.count()

    def write_settings(self, text):
        self.data_directory.settings.write_text(text)

    def deliver_events(self, events, name=None):
        lines = "".join(json.dumps(event, default=str) + "\n" for event in events)
        return self.write_input(name or f"{next(self._file_numbers):04}.jsonl", lines)

    def write_input(self, name, content):
        path = self.data_directory.landing / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def open_run(self):
        return start_run(self.data_directory, connect=reuse_connection)

    def run(self, *paths, days=None, only=None, format=None):
        """`days` is a first and a last day. `only` names tables, as a partial selection does."""
        with self.open_run() as run:
            self.rejections = run.load_files(paths, format).rejected
            self.rejection_messages = {name: str(error) for name, error in self.rejections.items()}
            if days:
                first, last = days
                run.advance_horizon(
                    last, [first + timedelta(n) for n in range((last - first).days + 1)]
                )
            else:
                run.advance_horizon()
            only = only or self.tables
            names = list(map(resolve_model_name, only)) if only else list(run.catalog.models)
            checks = [check for check in run.catalog.checks if check.table in names]
            checks = [] if self.models_only else checks
            run.schedule_nodes(names, checks)
            run.build_models(*names)
            for check in checks:
                run.run_check(check)
            self._publish_tables(run)
            self.check_results, self.model_results = run.check_results, run.builder.model_results
        return self

    def run_parser(self, *paths, format=None):
        """Build only `events_parsed` and `load_audit`."""
        return self.run(*paths, only=["events_parsed", "load_audit"], format=format)

    def forget(self, *ids):
        with self.open_run() as run:
            erasure.prepare_erasure(run.builder, erasure.ErasureRequest.from_ids(ids)).apply()
            self._publish_tables(run)
            self.model_results = run.builder.model_results
        return self

    def unload(self, name):
        with self.open_run() as run:
            unload.revert_loads(
                run.store, unload.find_loads(run.store, self.data_directory.landing / name)
            )
            self._publish_tables(run)
        return self

    def _publish_tables(self, run):
        self._relations = run.relations
        if self.models_only:
            run.build_models(*(model.name for model in run.get_built_models()))
        else:
            run.publish_tables()

    def get_action(self, model):
        return self.model_results[model].plan.action

    def get_scope(self, model):
        scope = self.model_results[model].plan.scope
        return scope.keys, scope.key_count

    @property
    def warnings(self):
        return {
            result.check.rule: result.violation_count
            for result in self.check_results.values()
            if not result.passed
        }

    def fetch_rows(self, query):
        if self.models_only:
            relations, models = self._relations, self._relations.catalog.models
            query = Query.parse(query).render(
                lambda table: relations.select_public_rows(models[table.name]), {}
            )
            return relations.store.engine.connection.execute(query).fetchall()
        with attach_database(self.data_directory.published_database) as connection:
            return connection.execute(query).fetchall()

    def get_rows(self, table, columns="*", order="all"):
        return self.fetch_rows(f"select {columns} from {table} order by {order}")

    def get_column(self, table, name):
        """Return the values of column `name`, in time order if `table` has a time column."""
        order = {
            "silver.sessions": "session_start, device_id, first_event_id",
            "silver.events_parsed": "event_ts, event_id",
            "gold.eventstream_with_identity": "event_ts, event_id",
            "gold.user_clickstream": "event_ts, event_id",
            "silver.load_audit": "load_id",
        }.get(table, "event_date" if "daily_active" in table else "all")
        return [value for (value,) in self.get_rows(table, name, order)]

    def get_all_tables(self):
        """Return the rows of every published table that has no load time or file name."""
        names = self.fetch_rows(
            "select table_schema || '.' || table_name from information_schema.tables"
            " where table_schema <> 'bronze'"
            " and table_name not in ('load_audit', 'rejected_events', 'restatements')"
        )
        return {name: self.get_rows(name) for (name,) in names}

    def build_command(self, *arguments):
        return [
            sys.executable,
            "-m",
            "web_analytics_assets.cli",
            "--data-dir",
            str(self.data_directory.root),
            *map(str, arguments),
        ]

    def run_cli(self, *arguments, **options):
        return subprocess.run(
            self.build_command(*arguments), capture_output=True, text=True, **options
        )

"""Writes the demo's events, one file for each day of delivery, and their ground truth."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import parse_qsl

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from faker import Faker

from web_analytics_assets.demo import back_office, products, visits
from web_analytics_assets.demo.config_files import get_euro_rate
from web_analytics_assets.demo.population import Population
from web_analytics_assets.demo.visits import DAY_MS

LATE_SHARE = 0.02
DUPLICATE_SHARE = 0.005
# One row for each delivered event. Summed by day and channel, they are the shop's true figures.
TRUTH_SCHEMA = pa.schema(
    {
        "event_id": pa.string(),
        "person": pa.int64(),
        "is_active": pa.bool_(),  # Caused by the person, not by a server.
        "opens_session": pa.bool_(),
        "books_order": pa.bool_(),  # True once for each order, however often it is sent.
        "order_id": pa.string(),
        "day": pa.date32(),  # Of the session that it opens, or that its order was placed in. UTC.
        "channel": pa.string(),  # Likewise.
        "source": pa.string(),  # That session's UTM tags.
        "campaign": pa.string(),
        "revenue": pa.decimal128(18, 6),  # In USD, negative for a refund.
        "account_id": pa.string(),  # The person's account, where the event names it.
        "account_plan": pa.string(),  # Of a group call.
        # What is viewed, added, booked or refunded, with each item's share of `revenue`.
        "items": pa.list_(
            pa.struct(
                {"item_id": pa.string(), "quantity": pa.int64(), "revenue": pa.decimal128(18, 6)}
            )
        ),
    }
)


def generate_events(
    output_directory: Path, truth_file: Path, *, scale: float, days: int, seed: int, last_day: date
) -> int:
    """Write the events and return their count, including duplicate deliveries."""
    first_day = last_day - timedelta(days=days - 1)
    sql = Path(__file__).with_name("events.sql").read_text(encoding="utf-8")
    parameters = _build_vocabulary(seed) | {
        "seed": str(seed),
        "origin_ms": (first_day - date(1970, 1, 1)).days * DAY_MS,
        "euro_rates": [get_euro_rate(first_day + timedelta(day)) for day in range(days)],
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    event_count = 0
    with duckdb.connect() as connection, pq.ParquetWriter(truth_file, TRUTH_SCHEMA) as truth_writer:
        for day, delivered in _simulate_deliveries(scale, days, seed, first_day):
            connection.register("simulated", delivered)
            events = connection.sql(sql, params=parameters).to_arrow_table()
            pq.write_table(
                events.drop_columns(TRUTH_SCHEMA.names[1:]),
                output_directory / f"events-{first_day + timedelta(days=day)}.parquet",
                row_group_size=122_880,
                use_dictionary=["device_id", "user_id", "payload"],
            )
            truth_writer.write_table(
                events.select(TRUTH_SCHEMA.names).filter(delivered["original"]).cast(TRUTH_SCHEMA)
            )
            event_count += len(events)
    return event_count


def _simulate_deliveries(
    scale: float, days: int, seed: int, first_day: date
) -> Iterator[tuple[int, pa.Table]]:
    """Yield the events delivered on each day. Only undelivered events stay in memory."""
    rng = np.random.default_rng(seed)
    population = Population.generate(rng, scale, days)
    in_flight: defaultdict[int, list[pa.Table]] = defaultdict(list)
    next_event_number = 0
    visit_events: visits.Events = {}
    for day in range(days):
        people = population.sample_visitors(rng, day, first_day + timedelta(days=day))
        visit_events = visits.simulate_events(
            rng, population, people, day, previous_events=visit_events
        )
        columns = back_office.add_back_office_events(rng, population, visit_events, day)
        event_count = len(columns["time"])
        columns["number"] = next_event_number + np.arange(event_count)
        next_event_number += event_count

        duplicate_indexes = np.flatnonzero(rng.random(event_count) < DUPLICATE_SHARE)
        rows = np.concatenate([np.arange(event_count), duplicate_indexes])
        original = np.arange(len(rows)) < event_count
        delay = rng.integers(20, 2000, event_count)
        delay += (rng.random(event_count) < LATE_SHARE) * rng.integers(0, 5 * DAY_MS, event_count)
        delay[columns.pop("is_punctual")] = 20
        received = (columns["time"] + delay)[rows] + ~original * rng.integers(0, DAY_MS, len(rows))
        table = pa.table(
            {name: column[rows] for name, column in columns.items()}
            | {"received": received, "original": original}
        )
        for delivery_day in np.unique(received // DAY_MS):
            in_flight[int(delivery_day)].append(table.filter(received // DAY_MS == delivery_day))
        if day in in_flight:
            yield day, pa.concat_tables(in_flight.pop(day)).sort_by("received")


def _build_vocabulary(seed: int) -> dict[str, object]:
    faker = Faker()
    faker.seed_instance(seed)
    nouns = faker.words(products.PRODUCT_COUNT, part_of_speech="noun", unique=True)
    categories = [noun.lower() for noun in nouns[: len(nouns) // 10]]
    tags = [dict(parse_qsl(query.removeprefix("?"))) for *_, query, _ in visits.ENTRANCES]
    return {
        "event_names": visits.EVENT_NAMES,
        "platforms": visits.PLATFORMS,
        "user_agents": visits.USER_AGENTS,
        "channels": [channel for _, channel, *_ in visits.ENTRANCES],
        "queries": [query for *_, query, _ in visits.ENTRANCES],
        "referrers": [referrer for *_, referrer in visits.ENTRANCES],
        "sources": [entrance_tags.get("utm_source") for entrance_tags in tags],
        "campaigns": [entrance_tags.get("utm_campaign") for entrance_tags in tags],
        "product_count": products.PRODUCT_COUNT,
        "prices": products.PRICE_CENTS.tolist(),
        "products": [f"{faker.safe_color_name()}-{noun.lower()}" for noun in nouns],
        "categories": categories,
        "sections": ["", *(f"collections/{category}" for category in categories)],
    }

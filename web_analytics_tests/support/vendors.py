"""Writes events as each vendor exports them. An event is (id, time, device, user, name, url)."""

import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from web_analytics_assets.ingest.mapping.formats import get_format


def to_epoch(time, units_per_second):
    return int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()) * units_per_second


def format_iso_time(time):
    return time.replace(" ", "T") + ".000Z"


def format_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def format_tsv(records):
    return "".join("\t".join(record.values()) + "\n" for record in records)


def format_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def format_parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def make_native_event(id, time, device, user, name, url):
    fields = {"event_id": id, "event_ts": time, "device_id": device, "user_id": user}
    return fields | {"event_name": name, "url": url, "platform": device and "web"}


def make_segment_event(id, time, device, user, name, url):
    library = "analytics.js" if device else "analytics-node"
    return {
        "messageId": id,
        "type": "track",
        "event": name,
        "anonymousId": device,
        "userId": user,
        "timestamp": format_iso_time(time),
        "receivedAt": format_iso_time(time),
        "context": {"page": {"url": url}, "library": {"name": library}},
        "properties": {"plan": "pro"},
    }


def make_segment_warehouse_row(id, time, device, user, name, url):
    library = "analytics.js" if device else "analytics-node"
    fields = {"id": id, "anonymous_id": device, "user_id": user, "received_at": time}
    return fields | {
        "timestamp": time,
        "event": name,
        "context_page_url": url,
        "context_library_name": library,
    }


def make_snowplow_event(id, time, device, user, name, url):
    return dict.fromkeys(get_format("snowplow").headerless, "") | {
        "platform": "web" if device else "srv",
        "collector_tstamp": time + ".000",
        "derived_tstamp": time + ".000000000",
        "event_id": id,
        "domain_userid": device or "",
        "user_id": user or "",
        "event_name": name,
        "page_url": url,
        "contexts": '{"schema": "x", "data": []}',
    }


def make_ga4_event(id, time, device, user, name, url):
    return {
        "event_date": time[:10].replace("-", ""),
        "event_timestamp": str(to_epoch(time, 10**6)),
        "event_name": name,
        "event_params": [
            {"key": "ga_session_id", "value": {"int_value": "17"}},
            {"key": "page_location", "value": {"string_value": url, "int_value": None}},
        ],
        "user_pseudo_id": device,
        "user_id": user,
        "platform": device and "WEB",
    }


def make_amplitude_event(id, time, device, user, name, url):
    return {
        "$insert_id": id,
        "event_id": 1,
        "amplitude_id": 5,
        "event_time": time + ".000000",
        "server_upload_time": time,
        "device_id": device,
        "user_id": user,
        "event_type": name,
        "platform": "Web" if device else "Node.js",
        "event_properties": {"[Amplitude] Page Path": url},
    }


def make_mixpanel_event(id, time, device, user, name, url):
    properties = {
        "time": to_epoch(time, 1),
        "distinct_id": user or f"$device:{device}",
        "$device_id": device,
        "$user_id": user if device else None,
        "$insert_id": id,
        "$current_url": url,
        "mp_lib": "web" if device else "python",
    }
    return {"event": name, "properties": properties}


def make_mixpanel_warehouse_row(id, time, device, user, name, url):
    fields = {"name": name, "time": time, "distinct_id": user or device, "device_id": device}
    return fields | {
        "insert_id": id,
        "current_url": url,
        "mp_lib": "web" if device else "node",
        "properties": "{}",
    }


def make_posthog_event(id, time, device, user, name, url):
    properties = {
        "$device_id": device,
        "$current_url": url,
        "$lib": "web" if device else "posthog-node",
    }
    fields = {
        "uuid": id,
        "timestamp": format_iso_time(time),
        "event": name,
        "distinct_id": user or device,
    }
    return fields | {"properties": json.dumps(properties)}


def make_otlp_value(value):
    match value:
        case dict():
            return {"kvlistValue": {"values": make_otlp_attributes(value)}}
        case list():
            return {"arrayValue": {"values": list(map(make_otlp_value, value))}}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
    return {"stringValue": value}


def make_otlp_attributes(values):
    return [{"key": k, "value": make_otlp_value(v)} for k, v in values.items() if v is not None]


def make_otlp_log(id, time, device, user, name, url):
    attributes = {"anonymous.id": device, "user.id": user, "page": url}
    return {
        "timeUnixNano": str(to_epoch(time, 10**9)),
        "body": {"stringValue": name},
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items() if v],
    }


def make_otlp_document(records):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]}


def create_zip(records):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for number, shard in enumerate((records[::2], records[1::2], [])):
            members.writestr(f"1/{number}.json.gz", gzip.compress(format_jsonl(shard).encode(), 1))
    return archive.getvalue()


def format_flattened_csv(records):
    return format_csv(
        [
            {k.replace("$", "_"): json.dumps(v) if isinstance(v, dict) else v for k, v in r.items()}
            for r in records
        ]
    )


def format_otlp_jsonl(records, size=500):
    return format_jsonl(
        make_otlp_document(records[n : n + size]) for n in range(0, len(records), size)
    )


# File name -> (format name, record factory, file serializer).
EXPORTS = {
    "native.csv": ("native", make_native_event, format_csv),
    "native.jsonl": ("native", make_native_event, format_jsonl),
    "native.json": ("native", make_native_event, lambda records: json.dumps(records, indent=2)),
    "segment.jsonl.gz": (
        "segment",
        make_segment_event,
        lambda r: gzip.compress(format_jsonl(r).encode(), 1),
    ),
    "rudderstack.json": (
        "segment",
        make_segment_event,
        lambda r: json.dumps({"batch": r}, indent=2),
    ),
    "segment.csv": ("segment", make_segment_warehouse_row, format_csv),
    "snowplow.tsv": ("snowplow", make_snowplow_event, format_tsv),
    "snowplow.csv": ("snowplow", make_snowplow_event, format_csv),
    "ga4.jsonl": ("ga4", make_ga4_event, format_jsonl),
    "amplitude.zip": ("amplitude", make_amplitude_event, create_zip),
    "amplitude.csv": ("amplitude", make_amplitude_event, format_flattened_csv),
    "mixpanel.jsonl": ("mixpanel", make_mixpanel_event, format_jsonl),
    "mixpanel.csv": ("mixpanel", make_mixpanel_warehouse_row, format_csv),
    "posthog.jsonl": ("posthog", make_posthog_event, format_jsonl),
    "otlp.json": (
        "otlp",
        make_otlp_log,
        lambda records: json.dumps(make_otlp_document(records), indent=2),
    ),
    "otlp.jsonl": ("otlp", make_otlp_log, format_otlp_jsonl),
}


def format_file_by_suffix(name, records):
    serializers = {"csv": format_csv, "tsv": format_tsv, "parquet": format_parquet}
    return serializers.get(name.rpartition(".")[2], format_jsonl)(records)


def export_events(name, events):
    _, make_record, format_file = EXPORTS[name]
    content = format_file([make_record(*event) for event in events])
    return content if isinstance(content, bytes) else content.encode()

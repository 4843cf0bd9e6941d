"""A response follows the sync, and a failed or interrupted write damages no other event."""

import asyncio
import errno
import os

import pytest

from web_analytics_assets.collector.spool_writer import SpoolWriter
from web_analytics_tests.support.collector import (
    create_client,
    make_log_record,
    make_logs_request,
    make_message,
    read_spool,
)


def test_concurrent_appends_share_a_sync_and_return_only_after_it(harness, monkeypatch):
    path, synced_contents = harness.data_directory.spool / "segment.jsonl", []
    monkeypatch.setattr(os, "fsync", lambda _: synced_contents.append(path.read_bytes()))
    writer = SpoolWriter(harness.data_directory, "segment")

    async def append_number(number):
        await writer.append_lines(b"%d\n" % number)
        assert b"%d" % number in synced_contents[-1].split()

    async def append_concurrently():
        await asyncio.gather(*map(append_number, range(50)))

    asyncio.run(append_concurrently())

    assert len(list(filter(None, synced_contents))) == 1


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/track", make_message()), ("/v1/logs", make_logs_request(make_log_record()))],
)
def test_a_full_disk_gives_a_retryable_error_until_there_is_space(harness, monkeypatch, path, body):
    client, write = create_client(harness), os.write

    def write_to_full_disk(descriptor, content):
        write(descriptor, content[:20])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert client.post(path, json=body).status_code == 200
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_to_full_disk)
        assert client.get("/healthz").status_code == 503
        response = client.post(path, json=body)

    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert "No space left" in response.json()["message"]
    assert client.get("/healthz").status_code == 200
    assert len(read_spool(harness)) == 1
    assert client.post(path, json=body).status_code == 200
    assert len(read_spool(harness)) == 2


def test_an_append_discards_the_unfinished_line_of_a_killed_collector(harness):
    create_client(harness).post("/v1/track", json=make_message("before"))
    with (harness.data_directory.spool / "segment.jsonl").open("ab") as file:
        file.write(b'{"anonymousId": "\xf0\x9f')

    create_client(harness).post("/v1/track", json=make_message("after"))

    assert [line["anonymousId"] for line in read_spool(harness)] == ["before", "after"]

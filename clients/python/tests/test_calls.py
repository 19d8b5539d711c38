import hashlib
import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from queue import SimpleQueue
from tempfile import NamedTemporaryFile

import pytest
from conftest import IDS, sh

from computerd import Client, ComputerError

ROOT = {"kind": "bot-files"}


def code_of(work):
    with pytest.raises(ComputerError) as caught:
        work()
    return caught.value.code


def test_bytes_and_text_pass_whole(bot):
    assert bot.exec.run(command="cat", stdin=bytes(range(256)))["stdout"] == bytes(range(256))
    assert bot.exec.run(command="cat", stdin="test")["stdout"] == b"test"
    assert bot.exec.run(command="cat", stdin=b"", cwd=None)["stdout"] == b""
    ran = bot.exec.run(command="cat; echo $snake_case", env={"snake_case": "é👋"}, stdin=b"x")
    assert ran["stdout"].decode() == "xé👋\n"


def test_null_is_sent_where_it_means_something(client, bot):
    write = {"root": ROOT, "path": "once", "text": "", "expected_generation_id": None}
    assert [bot.workspace.write(**write)["status"] for _ in range(2)] == ["ok", "conflict"]
    assert client.usage.get(from_=datetime(2020, 1, 1, tzinfo=UTC), to=datetime(2021, 1, 1)) == {"users": []}


def test_the_fence_refuses_a_stale_click_and_a_stale_handle(client):
    bot = client.open(user_id="fenced", bot_id="writer")
    capture = bot.screen.capture()
    assert capture["bytes"].startswith(b"\x89PNG")
    click = {"actions": [{"type": "click", "x": 5, "y": 5}], "expect": capture["revision"]}
    bot.input.act(**click)
    frames = bot.screen.watch()
    assert next(frames)["key"]
    bot.computer.rebind()
    assert code_of(lambda: list(frames)) == "revision-invalidated"
    with pytest.raises(ComputerError, match="revision-invalidated") as caught:
        bot.input.act(**click)
    assert pickle.loads(pickle.dumps(caught.value)).reason == "backend_replaced"
    client.computer.assign(user_id="fenced")
    assert code_of(lambda: sh(bot, "true")) == "stale-assignment"


def test_a_large_file_is_streamed_both_ways(bot):
    data, copy = os.urandom(40 << 20), io.BytesIO()
    assert code_of(lambda: bot.file.write(path="/tmp/large", bytes=data)) == "limit-exceeded"
    bot.file.write(path="/tmp/large", upload=io.BytesIO(data))
    bot.file.read(path="/tmp/large", stream=True, on_item=lambda item: copy.write(item["bytes"]))
    assert copy.getvalue() == data
    stored = bot.workspace.write(root=ROOT, path="large", upload=data)
    assert stored["generation"]["contentHash"] == hashlib.sha256(data).hexdigest()


def test_an_upload_that_fails_replaces_nothing(bot):
    def pieces():
        yield b"half"
        raise OSError("The disk has gone.")

    bot.file.write(path="kept", text="whole")
    with pytest.raises(OSError, match="has gone"):
        bot.file.write(path="kept", upload=pieces())
    assert code_of(lambda: bot.file.write(path="kept", upload=io.StringIO("text"))) == "invalid-request"
    assert sh(bot, "cat kept") == "whole"


def test_an_interrupt_stops_the_command(bot):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bot.exec.run(command="echo begun; exec sleep 301", stream=True, on_item=interrupt)
    sh(bot, "while pgrep -fx 'sleep 301'; do sleep 0.05; done")


def test_threads_share_a_client(bot):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda count: sh(bot, f"echo {count}"), range(16))) == [f"{n}" for n in range(16)]


def test_a_wrong_token_or_address_and_a_closed_client_say_so(client):
    for options, code in [
        ({"token": "wrong"}, "unauthorized"),
        ({"url": "http://127.0.0.1:9"}, "provider-unavailable"),
    ]:
        with Client(**options) as other:
            assert code_of(other.daemon.status) == code
    assert code_of(lambda: Client(url="127.0.0.1:7420")) == "invalid-request"
    with ThreadPoolExecutor() as pool, Client() as other:
        running = pool.submit(sh, other.open(**IDS), "touch begun; sleep 302")
        sh(client.open(**IDS), "until [ -e begun ]; do sleep 0.05; done")
        other.close()
        assert [code_of(running.result), code_of(other.daemon.status)] == ["aborted", "aborted"]


def test_streams_whose_uploads_block_hold_up_no_other_upload(bot):
    bot.terminal.open(terminal_id="idle")
    for _ in range(40):
        with closing(bot.terminal.attach(terminal_id="idle", upload=iter(SimpleQueue().get, None))) as output:
            next(output)
    with NamedTemporaryFile() as file:
        file.write(b"row\n" * 1_000_000)
        file.seek(0)
        assert bot.file.write(path="/tmp/rows", upload=file)["size"] == 4_000_000

import pytest
from conftest import IDS, sh

from computerd import ComputerError


def test_a_command_runs_once_though_its_connection_drops(proxy, far_client, bot):
    def cut_once(_):
        if len(proxy.sockets) == 2:
            proxy.cut()
            sh(bot, "touch cut")

    command = "echo ran >>count; echo begun; until [ -e cut ]; do sleep 0.05; done; cat count"
    ran = far_client.exec.run(**IDS, command=command, stream=True, on_item=cut_once)
    assert ran["stdout"] == b"begun\nran\n"
    assert len(proxy.sockets) == 4


def test_events_go_on_from_their_cursor_without_heartbeats(proxy, far_client, client):
    def store(path):
        client.workspace.write(user_id="quiet", root={"kind": "user-files"}, path=path, text="")

    events = far_client.events.watch(user_id="quiet", heartbeat_ms=100)
    assert next(events)["type"] == "watching"
    store("first")
    assert next(events)["entries"][0]["path"] == "first"
    proxy.cut()
    store("second")
    assert next(events)["type"] == "watching"
    assert next(events)["entries"][0]["path"] == "second"
    client.exec.run(**IDS, command="sleep 0.3")
    store("third")
    assert next(events)["entries"][0]["path"] == "third"


def test_what_cannot_be_repeated_says_so(proxy, far_client, bot):
    def pieces():
        yield b"half"
        proxy.cut()
        while True:
            yield b"more"

    with pytest.raises(ComputerError, match="outcome-unknown"):
        far_client.file.write(**IDS, path="half", upload=pieces())
    sh(bot, "test ! -e half; head -c 50M /dev/zero >/tmp/zeros")
    with pytest.raises(ComputerError, match="provider-unavailable"):
        far_client.file.read(**IDS, path="/tmp/zeros", stream=True, on_item=lambda _: proxy.cut())

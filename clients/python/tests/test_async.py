import asyncio
from contextlib import aclosing

import pytest
from conftest import IDS, sh

from computerd import AsyncClient


def with_bot(work):
    async def main():
        async with AsyncClient() as client:
            return await work(await client.open(**IDS))

    return asyncio.run(main())


def test_calls_run_side_by_side_and_await_their_handlers():
    async def work(bot):
        printed = []

        async def note(item):
            await asyncio.sleep(0)
            printed.append(item["bytes"])

        waiting = bot.exec.run(command="until [ -e go ]; do sleep 0.02; done; echo seen", stream=True, on_item=note)
        await asyncio.gather(waiting, bot.exec.run(command="touch go"))
        return printed

    assert with_bot(work) == [b"seen\n"]


def test_a_timeout_stops_the_command(bot):
    async def work(own):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(own.exec.run(command="exec sleep 303"), 1)
        await asyncio.to_thread(sh, bot, "while pgrep -fx 'sleep 303'; do sleep 0.05; done")

    with_bot(work)


def test_a_port_is_a_stream_both_ways(bot):
    bot.process.launch(process_id="echo", command="socat -d -d TCP-LISTEN:7000,fork EXEC:cat")
    bot.process.wait(process_id="echo", pattern="listening")

    async def work(own):
        answers = asyncio.Queue()

        async def questions():
            yield b"ping"
            yield await answers.get() + b" pong"

        heard = b""
        async with aclosing(own.port.open(port=7000, upload=questions())) as items:
            async for item in items:
                heard += item["bytes"]
                if item["bytes"]:
                    answers.put_nowait(item["bytes"])
        return heard

    assert with_bot(work) == b"pingping pong"

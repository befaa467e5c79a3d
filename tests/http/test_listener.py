import asyncio

from starlette.responses import Response

from exporter.http import listener

REQUEST = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"


def with_listener(scenario, body=b"done"):
    async def run():
        server = await listener.listen(Response(body), "127.0.0.1", 0, None)
        writers = []

        async def connect():
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writers.append(writer)
            return reader, writer

        try:
            return await asyncio.wait_for(scenario(connect), 60)
        finally:
            server.close()
            for writer in writers:
                writer.close()

    return asyncio.run(run())


async def status(client):
    reader, writer = client
    writer.write(REQUEST)
    return (await reader.readuntil(b"done")).split()[1]


def test_half_a_request_is_dropped_while_an_answered_connection_stays(monkeypatch):
    monkeypatch.setattr(listener, "_FIRST_REQUEST_SECONDS", 2)

    async def scenario(connect):
        answered = await connect()
        await status(answered)
        reader, writer = await connect()
        writer.write(REQUEST[:-2])
        return await reader.read(), await status(answered)

    assert with_listener(scenario) == (b"", b"200")


def test_half_a_second_request_is_dropped_too(monkeypatch):
    monkeypatch.setattr(listener, "_KEEP_ALIVE_SECONDS", 0.5)

    async def scenario(connect):
        reader, writer = await connect()
        writer.write(REQUEST)
        await reader.readuntil(b"done")
        writer.write(REQUEST[:-2])
        return await reader.read()

    assert with_listener(scenario) == b""


def test_the_longest_unanswered_makes_room(monkeypatch):
    monkeypatch.setattr(listener, "_MAX_CONNECTIONS", 2)

    async def scenario(connect):
        first, second = await connect(), await connect()
        for client in (second, first):
            await status(client)
        third = await connect()
        return await second[0].read(), await status(first), await status(third)

    assert with_listener(scenario) == (b"", b"200", b"200")


def test_large_bodies_arrive_whole_through_a_full_socket():
    body = b"x" * 20_000_000

    async def scenario(connect):
        reader, writer = await connect()
        writer.write(REQUEST * 2)
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            assert await reader.readexactly(len(body)) == body

    with_listener(scenario, body)

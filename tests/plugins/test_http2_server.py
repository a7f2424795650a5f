"""Our HTTP/2 server against the h2 library, which checks the protocol strictly, and our connection against grpclib."""

import asyncio
import socket

import pytest
from grpclib import GRPCError, Status
from grpclib.client import Channel
from grpclib.const import Cardinality
from grpclib.encoding.base import CodecBase
from h2.connection import H2Connection
from h2.events import DataReceived, PingAckReceived, TrailersReceived
from h2.settings import SettingCodes

from landform.plugins.serving.connection import Connection
from landform.plugins.serving.http2 import ProtocolError, ServerSession


def framed(message):
    return b"\0" + len(message).to_bytes(4) + message


class Pair:
    """The server answers with the path and the request. Bytes reach it `piece` at a time."""

    def __init__(self, piece=1 << 20):
        self.client, self.piece, self.cancelled = H2Connection(), piece, []
        self.server = ServerSession({"/a", "/b", "/slow"}, self._answer, self.cancelled.append)
        self.client.initiate_connection()
        self.pump()

    def _answer(self, exchange, request):
        if exchange.path != "/slow":
            self.server.reply(exchange, exchange.path.encode() + request)
            self.server.finish(exchange)

    def pump(self):
        events = []
        while data := self.client.data_to_send():
            for at in range(0, len(data), self.piece):
                self.server.receive(data[at : at + self.piece])
            for event in self.client.receive_data(self.server.output()):
                events.append(event)
                if isinstance(event, DataReceived):
                    self.client.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        return events

    def call(self, path, body, *, ends=True, extra=()):
        """The reply's bytes and its status."""
        stream = self.client.get_next_available_stream_id()
        headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "localhost"}
        self.client.send_headers(stream, [*headers.items(), *extra], priority_weight=None if extra else 1)
        for at in range(0, len(body), 16000):
            self.client.send_data(stream, body[at : at + 16000], pad_length=3)
        if ends:
            self.client.end_stream(stream)
        events = self.pump()
        status = next((dict(e.headers)[b"grpc-status"] for e in events if isinstance(e, TrailersReceived)), None)
        return b"".join(each.data for each in events if isinstance(each, DataReceived)), status


@pytest.mark.parametrize(("piece", "size"), [(1, 0), (7, 100), (1 << 20, 300_000)])
def test_a_call_of_any_size_in_any_pieces(piece, size):
    assert Pair(piece).call("/a", framed(b"x" * size)) == (framed(b"/a" + b"x" * size), b"0")


def test_the_same_header_block_can_come_to_mean_another_method():
    pair = Pair()
    for number, path in enumerate(["/a", "/a", "/a", "/b", "/b", "/b", "/a", "/b"] * 3):
        extra = [("filler", f"{number}" * 20_000)] if number % 8 == 7 else []  # empties the table, in many frames
        assert pair.call(path, framed(b""), extra=extra)[0] == framed(path.encode())


def test_a_reply_keeps_to_the_clients_settings():
    pair = Pair()
    pair.client.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 10, SettingCodes.HEADER_TABLE_SIZE: 0})
    pair.client.ping(b"12345678")
    assert any(isinstance(each, PingAckReceived) for each in pair.pump())
    assert pair.call("/a", framed(b"x" * 100)) == (framed(b"/a" + b"x" * 100), b"0")


def test_a_reply_that_waits_for_its_window_holds_back_no_other():
    pair = Pair()
    pair.client.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 10})
    pair.client.acknowledge_received_data = lambda *_: None
    assert pair.call("/a", framed(b"x" * 100)) == (framed(b"/a" + b"x" * 100)[:10], None)
    assert pair.call("/b", framed(b"")) == (framed(b"/b"), b"0")
    pair.client.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: 200})
    events = pair.pump()
    assert [each.data for each in events if isinstance(each, DataReceived)] == [b"x" * 97]
    assert [each.stream_id for each in events if isinstance(each, TrailersReceived)] == [1]


@pytest.mark.parametrize(
    ("path", "body", "ends"), [("/other", b"", False), ("/a", b"", True), ("/a", b"\1\0\0\0\0", True)]
)
def test_what_is_not_implemented(path, body, ends):
    assert Pair().call(path, body, ends=ends) == (b"", b"12")


def test_nothing_is_sent_for_a_cancelled_call():
    pair = Pair()
    pair.call("/slow", framed(b""))
    pair.client.reset_stream(1)
    pair.pump()
    pair.server.reply(*pair.cancelled, b"late")
    pair.server.finish(*pair.cancelled)
    assert pair.server.output() == b""


def test_another_protocol_is_refused():
    with pytest.raises(ProtocolError):
        ServerSession((), print, print).receive(b"GET / HTTP/1.1\r\n")


def test_an_answer_is_sent_before_the_next_call_can_block_the_loop():
    async def scenario(ours, theirs):
        seen = asyncio.Future()

        async def quick(request, send):
            send(b"the answer")

        async def blocking(request, send):
            seen.set_result(theirs.recv(1000))

        connection = Connection({"/quick": quick, "/blocking": blocking}, set())
        await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, ours)
        client = H2Connection()
        client.initiate_connection()
        for stream, path in ((1, "/quick"), (3, "/blocking")):
            client.send_headers(stream, {":method": "POST", ":scheme": "http", ":path": path, "host": "x"}.items())
            client.send_data(stream, framed(b""), end_stream=True)
        theirs.sendall(client.data_to_send())
        events = client.receive_data(await seen)
        connection.close()
        return [each.stream_id for each in events if isinstance(each, DataReceived | TrailersReceived)]

    ours, theirs = socket.socketpair()
    with theirs:
        assert asyncio.run(asyncio.wait_for(scenario(ours, theirs), 60)) == [1, 1]


class Raw(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message, _):
        return message

    decode = encode


def test_a_call_streams_fails_or_is_cancelled_alone(tmp_path, monkeypatch):
    async def scenario():
        cancelled = asyncio.Event()

        async def endless(request, send):
            send(request)
            send(request)
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        async def broken(request, send):
            raise ZeroDivisionError

        handlers = {"/endless": endless, "/broken": broken}
        server = await asyncio.get_running_loop().create_unix_server(lambda: Connection(handlers, set()), "socket")
        async with server, Channel(path="socket", codec=Raw()) as channel:
            async with channel.request("/endless", Cardinality.UNARY_STREAM, bytes, bytes) as stream:
                await stream.send_message(b"x")
                with pytest.raises(GRPCError) as failure:
                    async with channel.request("/broken", Cardinality.UNARY_UNARY, bytes, bytes) as other:
                        await other.send_message(b"")
                        await other.recv_message()
                assert failure.value.status is Status.UNKNOWN
                assert [await stream.recv_message(), await stream.recv_message()] == [b"x", b"x"]
                await stream.cancel()
            await cancelled.wait()

    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    asyncio.run(asyncio.wait_for(scenario(), 60))

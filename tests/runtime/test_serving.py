import asyncio
import socket
from contextlib import asynccontextmanager

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.support import mesh_tls
from wikkg.errors import (
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    ResourceExhausted,
    Unavailable,
    WikKGError,
)
from wikkg.v1 import linker_pb2
from wikkg.v1.linker_pb2_grpc import LinkerServiceStub
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.rpc.channels import connect
from wikkg_runtime.rpc.server import Service, serve
from wikkg_runtime.rpc.sockets import listen
from wikkg_runtime.rpc.tls import MESH_NAME
from wikkg_runtime.settings import Settings

ANALYSE = linker_pb2.DESCRIPTOR.services_by_name["LinkerService"].methods[0]
REQUEST = linker_pb2.AnalyseRequest(text="x")


@asynccontextmanager
async def served(handler, address="127.0.0.1:0", **settings):
    settings = Settings(**settings)
    async with (
        serve("linker", Service({ANALYSE: handler}), address, settings) as server,
        connect("linker", server.address, settings) as channel,
    ):
        yield LinkerServiceStub(channel).Analyse


def raising(error):
    async def handler(request):
        raise error

    return handler


@pytest.mark.parametrize("kind", WikKGError.__subclasses__())
async def test_an_error_keeps_its_kind_and_text_across_two_calls(kind):
    async with served(raising(kind("Erdős is away."))) as inner, served(inner) as outer:
        with pytest.raises(kind, match=r"^Erdős is away\.$"):
            await outer(REQUEST)


async def test_a_huge_message_is_shortened_rather_than_lost():
    async with served(raising(NotFound("北" * 50_000))) as call:
        with pytest.raises(NotFound, match="北北北"):
            await call(REQUEST)


async def test_a_bug_is_logged_and_its_details_are_not_sent(caplog):
    async with served(raising(KeyError("secret"))) as call:
        with pytest.raises(WikKGError, match=r"^The linker failed with KeyError\. See its log\.$"):
            await call(REQUEST)
    assert "secret" in caplog.text


async def test_the_schemas_rules_are_checked_before_the_handler():
    async with served(raising(AssertionError())) as call:
        with pytest.raises(InvalidArgument, match="The text is empty"):
            await call(linker_pb2.AnalyseRequest())


async def test_a_deadline_is_passed_on_and_stops_the_work():
    seen, stopped = [], asyncio.Event()

    async def slow(request):
        seen.append(deadlines.remaining())
        try:
            await asyncio.sleep(60)
        finally:
            stopped.set()

    async with served(slow) as inner, served(inner) as outer:
        with pytest.raises(DeadlineExceeded):
            await outer(REQUEST, timeout=1)
        await asyncio.wait_for(stopped.wait(), 5)
    assert 0 < seen[0] < 1.1


async def test_stopping_lets_a_running_call_finish():
    entered = asyncio.Event()

    async def slow(request):
        entered.set()
        await asyncio.sleep(0.3)
        return linker_pb2.AnalyseResponse(graph_empty=True)

    async with serve("linker", Service({ANALYSE: slow}), "127.0.0.1:0", Settings()) as server:
        channel = connect("linker", server.address, Settings())
        call = LinkerServiceStub(channel).Analyse(REQUEST)
        await entered.wait()
    assert (await call).graph_empty
    await channel.close()


async def test_a_second_server_on_a_port_is_refused(mesh):
    with pytest.raises(FailedPrecondition, match="address already in use"):
        async with served(raising(AssertionError()), mesh.addresses["gateway"]):
            pass


async def test_a_caller_that_goes_stops_the_work_two_calls_away():
    entered, stopped = asyncio.Event(), asyncio.Event()

    async def slow(request):
        entered.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.set()

    async with served(slow) as inner, served(inner) as outer:
        call = outer(REQUEST)
        await entered.wait()
        call.cancel()
        await asyncio.wait_for(stopped.wait(), 5)


async def test_calls_past_the_limit_are_shed_until_there_is_room():
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return linker_pb2.AnalyseResponse()

    async with served(held, max_calls=2) as call:
        calls = [asyncio.ensure_future(call(REQUEST)) for _ in range(3)]
        (shed,), admitted = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        with pytest.raises(ResourceExhausted, match="max_calls"):
            await shed
        release.set()
        assert await asyncio.gather(*admitted, call(REQUEST)) == [linker_pb2.AnalyseResponse()] * 3


async def test_a_failure_that_a_service_reports_is_not_multiplied_by_retries():
    calls = []

    async def failing(request):
        calls.append(request)
        raise Unavailable("The store is away.")

    async with served(failing) as inner, served(inner) as outer:
        with pytest.raises(Unavailable):
            await outer(REQUEST)
    assert len(calls) == 1


async def test_readiness_waits_for_the_warm_up_and_follows_the_back_end():
    warm, up = asyncio.Event(), True

    async def probe():
        if not up:
            raise Unavailable("The store is away.")

    service = Service({}, [warm.wait], probe)
    async with (
        serve("linker", service, "127.0.0.1:0", Settings()) as server,
        grpc.aio.insecure_channel(server.address) as channel,
        asyncio.timeout(20),
    ):
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())

        async def becomes(status):
            while (reply := await watch.read()).status != getattr(reply, status):
                pass
            return server.health.ready

        assert not await becomes("NOT_SERVING")
        warm.set()
        assert await becomes("SERVING")
        up = False
        assert not await becomes("NOT_SERVING")
        up = True
        assert await becomes("SERVING")
        watch.cancel()


async def test_under_mutual_tls_only_the_meshs_certificate_gets_in(certificates):
    async def handler(request):
        return linker_pb2.AnalyseResponse(graph_empty=True)

    async def reaches(channel):
        async with channel:
            try:
                return (await LinkerServiceStub(channel).Analyse(REQUEST)).graph_empty
            except (Unavailable, grpc.RpcError):
                return False

    ours = mesh_tls(certificates)
    other = {
        "mesh_cert": certificates / "gateway/tls.crt",
        "mesh_key": certificates / "gateway/tls.key",
    }
    async with serve("linker", Service({ANALYSE: handler}), "127.0.0.1:0", Settings(**ours)) as it:
        anonymous = grpc.ssl_channel_credentials(ours["mesh_ca"].read_bytes())
        channels = [
            connect("linker", it.address, Settings(**credentials))
            for credentials in (ours, ours | other, {})
        ]
        channels.append(
            grpc.aio.secure_channel(it.address, anonymous, [("grpc.default_authority", MESH_NAME)])
        )
        assert [await reaches(channel) for channel in channels] == [True, False, False, False]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"mesh_ca": None}, "go together"),
        ({"mesh_key": "absent"}, "Cannot read .*absent"),
        ({"mesh_key": "gateway/tls.key"}, "the certificate's own"),
        ({"mesh_ca": "passwords.env"}, "PEM"),
    ],
)
async def test_a_mistake_in_the_certificates_is_named(certificates, changed, message):
    files = mesh_tls(certificates) | {k: v and certificates / v for k, v in changed.items()}
    with pytest.raises(InvalidArgument, match=message):
        async with served(raising(AssertionError()), **files):
            pass


async def test_no_service_listens_beyond_loopback_without_mutual_tls():
    with pytest.raises(InvalidArgument, match="needs mutual TLS"):
        async with served(raising(AssertionError()), "0.0.0.0:0"):
            pass


def test_every_service_has_health_and_reflection(mesh):
    for service in ("kg", "linker", "retriever", "generator", "gateway"):
        full_name = f"wikkg.v1.{service.title()}Service"
        with grpc.insecure_channel(mesh.addresses[service]) as channel:
            request = health_pb2.HealthCheckRequest(service=full_name)
            reply = health_pb2_grpc.HealthStub(channel).Check(request)
            assert reply.status == reply.SERVING
            assert full_name in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_a_reply_does_not_wait_to_fill_a_packet():
    with (
        listen("127.0.0.1:0", None) as server,
        socket.create_connection(server.getsockname()),
        server.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

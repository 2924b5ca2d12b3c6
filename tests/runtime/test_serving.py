import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from wikkg.errors import DeadlineExceeded, FailedPrecondition, InvalidArgument, NotFound, WikKGError
from wikkg.v1 import linker_pb2
from wikkg.v1.linker_pb2_grpc import LinkerServiceStub
from wikkg_runtime import deadlines
from wikkg_runtime.calling import connect
from wikkg_runtime.serving import Service, serve
from wikkg_runtime.settings import Settings

ANALYSE = linker_pb2.DESCRIPTOR.services_by_name["LinkerService"].methods[0]
REQUEST = linker_pb2.AnalyseRequest(text="x")


@asynccontextmanager
async def served(handler, address="127.0.0.1:0"):
    async with (
        serve("linker", Service({ANALYSE: handler}), address, Settings(), 5) as address,
        connect("linker", address) as channel,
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

    async with serve("linker", Service({ANALYSE: slow}), "127.0.0.1:0", Settings(), 5) as address:
        channel = connect("linker", address)
        call = LinkerServiceStub(channel).Analyse(REQUEST)
        await entered.wait()
    assert (await call).graph_empty
    await channel.close()


async def test_a_second_server_on_a_port_is_refused(mesh):
    with pytest.raises(FailedPrecondition, match="address already in use"):
        async with served(raising(AssertionError()), mesh.addresses["gateway"]):
            pass


async def test_nothing_listens_beyond_loopback():
    with pytest.raises(InvalidArgument, match="loopback only"):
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

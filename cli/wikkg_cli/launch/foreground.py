"""Runs services in the foreground until a signal stops them."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from contextlib import ExitStack

from wikkg.errors import InvalidArgument
from wikkg_cli.launch import mesh
from wikkg_cli.launch.connection import announce_profile
from wikkg_cli.launch.discovery import advertise
from wikkg_runtime.observability.telemetry import configure_logging, configure_tracing
from wikkg_runtime.settings import Settings, load_settings

log = logging.getLogger("wikkg.serve")


def serve(
    services: Sequence[str],
    grpc: str | None,
    http: str | None,
    metrics: str | None,
    profile: str | None,
) -> None:
    for unknown in set(services) - set(mesh.SERVICES):
        raise InvalidArgument(
            f"There is no service {unknown!r}. Choose from {', '.join(mesh.SERVICES)}."
        )
    names = [name for name in mesh.SERVICES if name in services or not services]
    if "gateway" not in names and (http or (grpc and len(names) > 1)):
        raise InvalidArgument(
            "Without the gateway there is no --http, and --grpc suits only a lone service. "
            "Use settings such as kg_address."
        )
    settings = load_settings(
        **{mesh.address_setting(names[-1]): grpc, "http": http}, metrics=metrics, profile=profile
    )
    configure_logging(settings.log_level or "info", settings.log_user_text)
    announce_profile(settings, answering="generator" in names)
    configure_tracing(f"wikkg-{names[0]}" if len(names) == 1 else "wikkg", settings.log_user_text)
    asyncio.run(_until_stopped(settings, names))


async def _until_stopped(settings: Settings, names: Sequence[str]) -> None:
    stop = asyncio.Event()
    hang_up = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # as by nohup
    for number in (signal.SIGINT, signal.SIGTERM, *hang_up):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with mesh.run(settings, names, public=True) as running:
        with ExitStack() as stack:
            whole_mesh = len(names) == len(mesh.SERVICES)
            if "gateway" in names:
                stack.enter_context(advertise(settings, running.private_address, whole_mesh))
            for name, address in running.addresses.items():
                if name in ("gateway", "http", "metrics") or not whole_mesh:
                    log.info("Serving %s on %s", name, address)
            await stop.wait()
        log.info("Stopping")

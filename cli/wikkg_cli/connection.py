"""Gives a command its settings and a client."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from wikkg import Client
from wikkg_cli.discovery import running_gateway
from wikkg_runtime.settings import Settings, load_settings, revealed
from wikkg_runtime.telemetry import configure_logging, configure_tracing


def prepare(address: str | None = None, **flags: object) -> Settings:
    settings = load_settings(address=address, **flags)
    configure_logging(settings.log_level or "warning", settings.log_user_text)
    return settings


@contextmanager
def connect(settings: Settings) -> Iterator[Client]:
    """Use the gateway in the settings, else the one running on this home, else an embedded one."""
    with ExitStack() as stack:
        address = settings.address or running_gateway(settings.home)
        if not address:
            from wikkg_cli import mesh

            configure_tracing("wikkg", settings.log_user_text)
            address = stack.enter_context(mesh.in_background(settings)).addresses["gateway"]
        key = revealed(settings.api_key)
        yield stack.enter_context(Client(address, api_key=key, ca_file=settings.ca_file))

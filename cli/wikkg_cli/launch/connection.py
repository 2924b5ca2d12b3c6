"""Gives a command its settings and a client."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from wikkg import Client
from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_cli.launch.discovery import running_server
from wikkg_cli.terminal import notice
from wikkg_runtime import profiles
from wikkg_runtime.observability.telemetry import configure_logging, configure_tracing
from wikkg_runtime.settings import Settings, load_settings, revealed


def prepare(
    address: str | None = None,
    profile: str | None = None,
    answering: bool = False,
    **flags: object,
) -> Settings:
    """`answering` says that the command will need the generator."""
    settings = load_settings(address=address, profile=profile, **flags)
    configure_logging(settings.log_level or "warning", settings.log_user_text)
    server = None if settings.address else running_server(settings.home)
    if not settings.address and (not server or (server.embedded and server.differs_in(settings))):
        announce_profile(settings, answering)
    elif profile and settings.address:
        raise InvalidArgument(
            "A server is running the models, so the profile is its to choose. Start it with "
            f"`wikkg serve --profile {profile}`, and leave the flag out here."
        )
    return settings


def announce_profile(settings: Settings, answering: bool) -> None:
    # Imported late, since a command that only calls a server needs no NumPy.
    from wikkg_runtime.models.requirements import check_machine

    check_machine(settings, answering=answering)
    if settings.sparse_model == profiles.PAPER["sparse_model"]:
        notice(profiles.LICENCE_NOTICE)


@contextmanager
def connect(settings: Settings) -> Iterator[Client]:
    """Use the gateway in the settings, else the one running on this home, else an embedded one."""
    with ExitStack() as stack:
        if not (address := _gateway(settings)):
            from wikkg_cli.launch import mesh

            configure_tracing("wikkg", settings.log_user_text)
            address = stack.enter_context(mesh.in_background(settings)).addresses["gateway"]
        key = revealed(settings.api_key)
        yield stack.enter_context(Client(address, api_key=key, ca_file=settings.ca_file))


def _gateway(settings: Settings) -> str | None:
    """A server keeps the settings that it started with, whatever a command is given."""
    if settings.address:
        if named := ", ".join(settings.named_for_mesh()):
            notice(f"The server at {settings.address} has its own {named}, whatever is set here.")
        return settings.address
    if not (server := running_server(settings.home)):
        return None
    if not (differing := ", ".join(server.differs_in(settings))):
        return server.address
    if not server.embedded:
        raise FailedPrecondition(
            f"The server on this home was started with another {differing}. Restart it with what "
            "is set here, or unset that here."
        )
    notice(f"The server on this home has another {differing}, so this command runs without it.")
    return None

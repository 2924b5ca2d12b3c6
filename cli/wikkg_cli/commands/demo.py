"""`wikkg demo`."""


def demo() -> None:
    """Import, index and answer on the bundled example. Your own data is not touched."""
    from wikkg_cli.demo import run_demo

    run_demo()

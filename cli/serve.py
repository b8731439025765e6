"""pomarium serve and pomarium demo"""

from typing import Annotated

from typer import Option

Port = Annotated[int, Option(min=1, max=65535)]
Host = Annotated[str, Option(help="The address to listen on. Beyond this machine it needs a login: see `user add`.")]


def serve(port: Port = 8501, host: Host = "127.0.0.1") -> None:
    """Run the dashboard, count the scans that come in, and keep the pruning scores up to date."""
    from dashboard.server import run_server
    from scheduler.farm import own_farm

    run_server(own_farm(), host, port)


def demo(port: Port = 8501, host: Host = "127.0.0.1") -> None:
    """Simulate an orchard, count it and serve it, apart from your own records."""
    from dashboard.server import run_server
    from scheduler.demo.plan import queue_demo
    from scheduler.farm import demo_farm

    farm = demo_farm()
    queue_demo(farm)
    run_server(farm, host, port)

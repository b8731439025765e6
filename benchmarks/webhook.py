"""Deliveries to a running server, beside its health check, which stores nothing: python -m benchmarks.webhook"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection

import numpy as np

from benchmarks.doors import uplink

DELIVERIES = 200


def answer_ms(port: int, path: str, token: str, message: bytes | None = None) -> float:
    start, client = time.perf_counter(), HTTPConnection("127.0.0.1", port)
    client.request("POST" if message else "GET", path, message, {"Authorization": f"Bearer {token}"})
    if (status := client.getresponse().status) != 200:
        raise SystemExit(f"{path} answered {status}.")
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder:
        own = {name: value for name, value in os.environ.items() if not name.startswith("POMARIUM_")}
        own |= {"POMARIUM_DATA": folder, "POMARIUM_WEBHOOK_TOKEN": token}
        with subprocess.Popen([sys.executable, "-m", "cli", "serve", "--port", str(port)], env=own) as server:
            try:
                while server.poll() is None:
                    time.sleep(5)  # Its worker loads torch meanwhile.
                    with suppress(ConnectionError):
                        answer_ms(port, "/uplinks", token, uplink())
                        break
                ours = [answer_ms(port, "/uplinks", token, uplink()) for _ in range(DELIVERIES)]
                peer = [answer_ms(port, "/_stcore/health", token) for _ in range(DELIVERIES)]
            finally:
                server.terminate()
    usual, slow = np.percentile(ours, [50, 95])
    print(f"A delivery: {usual:.0f} ms, 95% within {slow:.0f} ms; {usual / np.median(peer):.0f} times the health check")


if __name__ == "__main__":
    main()

"""Runs tresor and other servers on loopback, for as long as a class of tests lasts."""

import os
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TRESOR_BINARY", str(ROOT / "build/bin/tresor"))
SERVERS = Path(os.environ.get("TRESOR_SERVERS", ROOT / "build/servers"))

Word = str | Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def output(*words: Word, text: bytes = b"", environment: dict[str, str] | None = None) -> bytes:
    result = subprocess.run(words, input=text, env=environment, capture_output=True, check=False, timeout=300)
    if result.returncode != 0:
        raise AssertionError(f"{words[0]} failed: {result.stderr.decode(errors='replace')}")
    return result.stdout


class ServerTest(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="tresor-servers-")))
        cls.folder.chmod(0o755)  # A web server's workers give up root.

    @classmethod
    def environment(cls, **variables: str) -> dict[str, str]:
        return {"PATH": os.defpath, "HOME": str(cls.folder), "TZ": "Europe/Berlin", **variables}

    @classmethod
    def start(cls, port: int, *words: Word, **variables: str) -> None:
        """Returns when the program listens on the port."""
        log = cls.folder / f"{port}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                words, env=cls.environment(**variables), stdout=file, stderr=file, start_new_session=True
            )
        cls.addClassCleanup(process.wait, 120)
        cls.addClassCleanup(process.terminate)
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.1)
        raise AssertionError(f"{words[0]} did not start: {log.read_text()}")

"""The server: each page's data beside the matching command, and many clients while the store is being written."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench, Timing
from server import Question, Server, serving

CLIENTS = 20
MOST_MIB = 2048  # MemoryMax in tresor-serve.service.
YEAR = {"period": "2025"}

# The heaviest question of each page.
PAGES: dict[str, Question] = {
    "Overview": ("utilization", {"by": "week", **YEAR}),
    "Overview, waits": ("waits", {"by": "partition", **YEAR}),
    "Usage": ("usage", {"by": "week,account", **YEAR}),
    "Hardware": ("utilization", {"by": "node,month", "tres": "cpu", **YEAR}),
    "Jobs": ("jobs", {"sort": "cpus:desc", "limit": "50", "offset": "500", **YEAR}),
    "Projects": ("bank balance", {}),
    "Health": ("doctor", {}),
}


def time_command(bench: Bench, store: Path, question: Question) -> Timing:
    command, options = question
    words = [f"--{name}={value}" for name, value in options.items()]
    return bench.time_tresor(store, *command.split(), *words, "--format=json", runs=3)


def compare_page(bench: Bench, store: Path, server: Server, page: str) -> None:
    command = time_command(bench, store, PAGES[page])
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        answer = server.get(PAGES[page], format="annotated")
        seconds.append(time.perf_counter() - start)
    if json.loads(answer)["rows"] != json.loads(command.output.read_bytes()):
        raise RuntimeError(f"{page}: the server and the command differ")
    bench.at_most(f"{page}: {PAGES[page][0]}", Timing(min(seconds), server.peak_mib(), command.output), command, 2)


def crowd(bench: Bench, store: Path, server: Server) -> None:
    """The import commits as a sync does. It fills a second cluster, so the right answers are known throughout."""
    command, options = PAGES["Usage"]
    question = (command, options | {"cluster": "bench"})
    alone = time_command(bench, store, question)
    expected = alone.output.read_bytes()
    other = bench.work / "other-cluster.txt"
    other.write_text(bench.text(bench.jobs // 10).read_text().replace("bench|", "other|"))
    words = [str(bench.tresor), "import", "--cluster", "other", str(other)]
    with subprocess.Popen(words, env=bench.environment(store), stdout=subprocess.DEVNULL) as writer:

        def client(_: int) -> list[bool]:
            verdicts = [server.get(question) == expected]
            while writer.poll() is None:
                verdicts.append(server.get(question) == expected)
            return verdicts

        start = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            verdicts = [verdict for own in pool.map(client, range(CLIENTS)) for verdict in own]
        seconds = (time.perf_counter() - start) / len(verdicts)
    if writer.returncode != 0 or not all(verdicts):
        raise RuntimeError(f"{verdicts.count(False)} wrong answers; the import exits {writer.returncode}")
    ours = Timing(seconds, server.peak_mib(), alone.output)
    name = f"{CLIENTS} clients during an import, each of {len(verdicts)} answers"
    bench.report(name, ours, alone, seconds / alone.seconds, f"under {MOST_MIB} MiB", ours.peak_mib < MOST_MIB)


def run(bench: Bench) -> None:
    store = bench.copy_of(bench.store(bench.jobs), "store-web")
    for project in (f"project{number}" for number in range(20)):
        for words in (["open", project, "--account", project], ["deposit", project, "cpu=1000000", "--period", "2025"]):
            subprocess.run(
                [bench.tresor, "bank", *words], env=bench.environment(store), check=True, capture_output=True
            )
    bench.section(f"The server at {bench.jobs:,} jobs, beside the command line")
    with serving(bench, store) as server:
        for page in PAGES:
            compare_page(bench, store, server, page)
        crowd(bench, store, server)

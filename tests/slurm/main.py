"""Runs the tests in this folder, or those whose file matches the pattern given, and counts them."""

import io
import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent

# Each file has labs of its own, and spends most of its time waiting for Slurm.
FILES_AT_ONCE = 2


def run_file(name: str) -> tuple[int, int]:
    """Returns how many tests passed, and how many failed."""
    report = io.StringIO()
    result = unittest.TextTestRunner(report, verbosity=2).run(unittest.defaultTestLoader.discover(str(HERE), name))
    print(report.getvalue(), flush=True)
    faults = {getattr(test, "test_case", test) for test, _ in result.failures + result.errors}
    # A class that fails to set up is a fault, but none of its tests was run.
    passed = result.testsRun - len(result.skipped) - sum(isinstance(test, unittest.TestCase) for test in faults)
    return passed, len(faults)


def main() -> int:
    names = sorted(path.name for path in HERE.glob(sys.argv[1] if sys.argv[1:] else "test_*.py"))
    with ProcessPoolExecutor(FILES_AT_ONCE) as pool:
        counts = list(pool.map(run_file, names))
    passed, failed = sum(count[0] for count in counts), sum(count[1] for count in counts)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())

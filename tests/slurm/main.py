"""Runs the tests in this folder, or those whose file matches the pattern given, and counts them."""

import sys
import unittest
from pathlib import Path


def main() -> int:
    tests = unittest.defaultTestLoader.discover(str(Path(__file__).parent), *sys.argv[1:2])
    result = unittest.TextTestRunner(verbosity=2).run(tests)
    faults = {getattr(test, "test_case", test) for test, _ in result.failures + result.errors}
    # A class that fails to set up is a fault, but none of its tests was run.
    passed = result.testsRun - len(result.skipped) - sum(isinstance(test, unittest.TestCase) for test in faults)
    print(f"{passed} passed, {len(faults)} failed")
    return 0 if passed and not faults else 1


if __name__ == "__main__":
    sys.exit(main())

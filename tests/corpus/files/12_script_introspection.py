"""Tidy the notes.

Usage: tidy [--dry-run]
"""
import argparse
import dataclasses
import doctest
import getpass
import inspect
import os
import pickle
import platform
import signal
import sys
import traceback
import typing
import unittest
import warnings

LIMIT: int = 3


@dataclasses.dataclass
class Note:
    title: "str"


def double(n):
    """
    >>> double(2)
    4
    """
    return 2 * n


class Checks(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(1), 2)


print(argparse.ArgumentParser(description=__doc__).format_help(), sys.argv[1:], os.path.basename(__file__))
print(inspect.getsource(double), inspect.getsource(Note), pickle.loads(pickle.dumps(Note("a"))))
print(typing.get_type_hints(Note), typing.get_type_hints(sys.modules[__name__]), doctest.testmod())
print(unittest.main(exit=False, argv=["x"]).result.wasSuccessful())
try:
    double(None)
except TypeError:
    print([(frame.lineno, frame.name, frame.line) for frame in traceback.extract_tb(sys.exc_info()[2])])
print([frame.name for frame in traceback.extract_stack()], inspect.stack()[0].code_context)
with warnings.catch_warnings(record=True) as caught:
    warnings.warn("old", DeprecationWarning)
    print([(warning.lineno, str(warning.message)) for warning in caught])
print(sys.platform, os.name, sys.version_info[:2], platform.system(), sys.getrecursionlimit(), bool(getpass.getuser()))
signal.signal(signal.SIGTERM, lambda number, frame: print("handled", signal.Signals(number).name))
signal.raise_signal(signal.SIGTERM)
os.kill(os.getpid(), signal.SIGTERM)
print(callable(exit), callable(help))

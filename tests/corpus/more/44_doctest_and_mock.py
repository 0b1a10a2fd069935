import doctest
import io
import unittest
from pathlib import Path
from unittest import mock


def slug(text):
    """
    >>> slug("A b")
    'a-b'
    >>> slug(None)
    Traceback (most recent call last):
    AttributeError: 'NoneType' object has no attribute 'lower'
    >>> list(slug("a b c d"))  # doctest: +ELLIPSIS
    ['a', ..., 'd']
    """
    return "-".join(text.lower().split())


class Checks(unittest.TestCase):
    @mock.patch.object(Path, "read_text", autospec=True, return_value="X Y")
    def test_reads(self, read):
        self.assertEqual(slug(Path("a").read_text()), "x-y")
        read.assert_called_once_with(Path("a"))

    def test_open(self):
        with mock.patch("builtins.open", mock.mock_open(read_data="a\nb")), open("nothing") as file:
            self.assertEqual(list(file), ["a\n", "c"])

    def test_many(self):
        for text in ("a", "B"):
            with self.subTest(text), self.assertLogs() as logs:
                __import__("logging").warning(text)
                self.assertEqual(slug(text), logs.records[0].message)


print(doctest.testmod())
result = unittest.TextTestRunner(io.StringIO()).run(unittest.defaultTestLoader.loadTestsFromTestCase(Checks))
print(result, [text[text.index("AssertionError") :] for _, text in result.failures])

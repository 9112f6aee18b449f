"""The error that stands for a mistake in the input, and text from other people's files made safe for a terminal."""

import re

# Control characters, the marks that reorder a line, and the stand-ins for bytes that are not text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_LINE = 1400


class FsmError(Exception):
    """Its message names the file or option at fault and the remedy. The command line prints it without a traceback.

    Each further argument is a line of detail. A line break inside one is shown as an escape, since a file's name may
    hold one.
    """

    def __str__(self) -> str:
        return "\n  ".join(_shortened(printable(str(line))) for line in self.args)


class LimitError(FsmError):
    """The input is not damaged: it is past one of the limits."""


def printable(text: str) -> str:
    """The text with anything that a terminal would obey written as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _shortened(line: str) -> str:
    """A message may quote a value of any length, such as a whole table after a quote that is never closed."""
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"

"""What the commands print, and the types of their options."""

import argparse
import codecs
import re
import sys
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(text: str, stream: TextIO | None = None) -> None:
    """Print a result. Control characters in users' names are spelt out, so they cannot steer a terminal."""
    stream = stream or sys.stdout
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say(text: str) -> None:
    """Print progress, apart from the results."""
    show(text, sys.stderr)


def count(number: int, noun: str) -> str:
    """Such as "1 node" or "2,708 nodes"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def positive(text: str) -> int:
    """An option's value, as a whole number above 0."""
    if natural(text) == 0:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def natural(text: str) -> int:
    """An option's value, as a whole number from 0."""
    if not text.isdecimal() or int(text) >= 2**63:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^63 - 1")
    return int(text)


def text_encoding(name: str) -> str:
    """An option's value, as Python's name for an encoding."""
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is no known encoding; try cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name

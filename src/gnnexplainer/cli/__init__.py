"""The `gnnexplainer` command.

Each subcommand is a module whose `register(subparsers)` adds its parser and sets `run`. These modules
import PyTorch and the library inside `run` only, so that `--help` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence

from gnnexplainer import __version__
from gnnexplainer.cli import benchmark, demo, explain, train
from gnnexplainer.cli.console import say

COMMANDS = (demo, train, explain, benchmark)

EXAMPLES = """\
examples:
  gnnexplainer demo --out demo
  gnnexplainer train --edges edges.csv --nodes nodes.csv --label fraud --out fraud.model
  gnnexplainer explain --model fraud.model --edges edges.csv --nodes nodes.csv --target A1 --out why

`gnnexplainer COMMAND --help` gives a command's options and more examples.
"""


def build_parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    parser = argparse.ArgumentParser(
        prog="gnnexplainer",
        description="Say why a graph neural network made a prediction.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--traceback", action="store_true", help="show where an error arose")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Exit codes: 0, 1 for bad input, 2 for bad options, 130 Ctrl-C, 141 a closed pipe."""
    args = build_parser().parse_args(argv)
    try:
        code = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("gnnexplainer: interrupted")
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes stdout once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        if args.traceback:
            raise
        say(f"gnnexplainer: error: {_describe(error)}")
        return 1
    return code or 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__

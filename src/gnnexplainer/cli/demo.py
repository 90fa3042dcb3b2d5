"""`gnnexplainer demo`: a first result, with no files and no download."""

import argparse
from pathlib import Path

from gnnexplainer.cli.console import natural, show
from gnnexplainer.cli.destinations import check_results_folder

EXAMPLES = """\
examples:
  gnnexplainer demo --out demo
  gnnexplainer demo --out another --seed 1
"""


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "demo",
        help="see it work on a generated graph",
        description="Generate BA-Shapes, train the authors' model, explain every house node, and save\n"
        "pictures of some explanations and of the prototypes, and a report. Nothing is downloaded.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="default: demo")
    parser.add_argument("--seed", type=natural, default=0, help="of the graph and the model (default: 0)")


def run(args: argparse.Namespace) -> None:
    """Run the demo."""
    check_results_folder(args.out, [])
    from gnnexplainer.demo import demo

    demo(args.out, seed=args.seed, show=show)

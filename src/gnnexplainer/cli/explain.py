"""`gnnexplainer explain`: its options. The work is in `explaining`."""

import argparse
from pathlib import Path

from gnnexplainer.cli.console import natural, positive
from gnnexplainer.cli.data import add_column_options, add_data_options

EXAMPLES = """\
examples:
  two nodes, as JSON:
    gnnexplainer explain --model fraud.model --edges edges.csv --nodes nodes.csv --target A1 B2 --json
  all nodes that the model puts into a class, as a report:
    gnnexplainer explain --model fraud.model --edges edges.csv --nodes nodes.csv --class yes --out why
  a link:
    gnnexplainer explain --model links.model --edges edges.csv --nodes nodes.csv --link A1 B2
  the molecules that the model gets wrong:
    gnnexplainer explain --model toxic.model --smiles molecules.csv --misclassified --out why
  your own model:
    gnnexplainer explain --model net.py:Net --weights net.pt --graph graph.npz --target 5
"""


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "explain",
        help="say why a model made its predictions",
        usage="%(prog)s --model MODEL (--edges FILE --nodes FILE | --graph PATH | --smiles FILE)\n"
        "         (--target ID | --link ID ID | --class NAME | --misclassified | --all) [--json] [--out DIR]",
        description="Find the edges and features behind a model's predictions, and check them on the model.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    parser.add_argument("--model", required=True, help="a file from `train`, or FILE.py:NAME for your own")
    add_data_options(parser)

    add = parser.add_argument_group("what to explain").add_argument
    add("--target", nargs="+", action="extend", default=[], metavar="ID", help="a node or graph; repeatable")
    add("--link", nargs=2, action="append", default=[], metavar="ID", help="a pair of nodes; repeatable")
    add("--class", dest="predicted", metavar="NAME", help="all that the model puts into this class")
    add("--misclassified", action="store_true", help="all whose label differs from the prediction")
    add("--all", action="store_true", help="every node, graph, or row of the edges")
    add("--limit", type=positive, metavar="N", help="at most so many, spread evenly over the file")
    add("--for-class", metavar="NAME", help="explain this class, not the predicted one")

    add = parser.add_argument_group("how to explain").add_argument
    add("--size", type=positive, metavar="N", help="at most so many edges (default: as few as will do)")
    add("--num-features", type=positive, default=5, metavar="N", help="at most so many (default: 5)")
    add("--no-features", action="store_true", help="explain by edges alone")
    methods = "gnnexplainer (the default), paper, grad, attention, distance or random"
    add("--method", default="gnnexplainer", metavar="NAME", help=methods)
    add("--steps", type=positive, metavar="N", help="of the optimiser")
    add("--seed", type=natural, default=0, metavar="N", help="default: 0")
    add("--repeats", type=positive, default=1, metavar="N", help="run N seeds and give each score's spread")
    add("--signed", action="store_true", help="say whether each edge speaks for or against the class")

    group = parser.add_argument_group("your own model")
    add = group.add_argument
    add("--weights", type=Path, metavar="FILE", help="a state dict (.pt, .safetensors, .npz); runs no code")
    add("--label", metavar="COLUMN", help="the column that it predicts, which is then no feature")
    add(
        "--class-names", nargs="+", metavar="NAME", help="in its output's order (default: the labels, sorted)"
    )
    add("--output", choices=["multiclass", "binary", "multilabel", "regression"], help="what it returns")
    add("--task", choices=["node", "link", "graph"], help="needed only for all the links of a file")
    add_column_options(group)

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print a list with an object for each target")
    add("--out", type=Path, metavar="DIR", help="write the report, tables and saved explanations there")

    add = parser.add_argument_group("long jobs").add_argument
    add("--device", default="cpu", metavar="NAME", help="such as cuda (default: cpu)")
    add("--resume", type=Path, metavar="DIR", help="keep finished work there, and go on from it")
    add("--scheduler", metavar="ADDRESS", help="spread the work over a Dask cluster that you trust")


def run(args: argparse.Namespace) -> None:
    """Check the options that depend on one another, then load the library and explain."""
    named, chosen = args.target or args.link, args.predicted is not None or args.misclassified
    if not (named or chosen or args.all):
        raise ValueError(
            "Say what to explain: --target ID, --link ID ID, --class NAME, --misclassified or --all."
        )
    if sum(map(bool, (args.target, args.link, chosen, args.all))) > 1:
        raise ValueError("Pass only one of --target, --link, --all, and --class or --misclassified.")

    from gnnexplainer.cli.explaining import explain_files

    explain_files(args)

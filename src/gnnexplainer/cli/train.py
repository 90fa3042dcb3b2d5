"""`gnnexplainer train`: from a user's files to a stored model."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gnnexplainer.cli.console import count, natural, positive, say, show
from gnnexplainer.cli.data import add_column_options, add_data_options, check_device, keys_of, read_source
from gnnexplainer.cli.destinations import check_model_path

if TYPE_CHECKING:
    from gnnexplainer.explanation import Task
    from gnnexplainer.tables.encoding import Encoding
    from gnnexplainer.tables.source import Source

EXAMPLES = """\
examples:
  a class or a quantity for each node:
    gnnexplainer train --edges edges.csv --nodes nodes.csv --label fraud --out fraud.model
  whether two nodes are linked:
    gnnexplainer train --edges edges.csv --nodes nodes.csv --task link --out links.model
  a property of molecules:
    gnnexplainer train --smiles molecules.csv --label toxic --out toxic.model
  the graphs of a TU data set:
    gnnexplainer train --graph MUTAG --out mutag.model
"""


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "train",
        help="train a standard GNN on your files",
        usage="%(prog)s (--edges FILE --nodes FILE | --graph PATH | --smiles FILE)\n"
        "         --label COLUMN --out MODEL",
        description="Train a standard GNN, report how it does on held-out examples, and store it.\n"
        "Every column of the nodes and edges is a feature, but for the ids and the label.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add_data_options(parser)

    group = parser.add_argument_group("what to learn")
    add = group.add_argument
    add("--label", metavar="COLUMN", help="the column to predict; rows where it is empty are no examples")
    add("--task", choices=["node", "link", "graph"], help="default: what the label belongs to")
    kind = group.add_mutually_exclusive_group().add_argument
    kind("--regression", action="store_const", const=True, help="the label is a quantity")
    kind("--classes", action="store_const", const=False, dest="regression", help="the label is a class")
    add_column_options(group)
    add("--skip-bad-smiles", action="store_true", help="leave out rows that are no molecule")

    add = parser.add_argument_group("training").add_argument
    add("--split", metavar="COLUMN", help="says train, val or test (default: 70, 15 and 15%% at random)")
    add("--balance", action="store_true", help="weigh each class the same, so that rare ones are found")
    add("--layers", type=positive, metavar="N", help="how many hops the model sees (default: 3; 2 if large)")
    add("--width", type=positive, metavar="N", help="of each layer (default: 64; 32 if large)")
    add("--steps", type=positive, metavar="N", help="at most (default: 400; up to 2000 for graphs)")
    add("--seed", type=natural, default=0, metavar="N", help="default: 0")
    add("--device", default="cpu", metavar="NAME", help="such as cuda (default: cpu)")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> None:
    """Read, train, store and report."""
    from gnnexplainer.tables.encoding import fit_encoding, targets_table

    keys = keys_of(args)
    source = read_source(args, keys, args.directed, args.label, args.skip_bad_smiles)
    task, label = _task_and_label(args, source)
    if args.split:
        args.ignore.append(targets_table(source, task).find(args.split))
    encoding = fit_encoding(
        source,
        task,
        label,
        directed=args.directed,
        regression=args.regression,
        categorical=args.categorical,
        ignore=args.ignore,
    )
    say(_plan(encoding))

    from gnnexplainer.trained import Trained, save_model  # PyTorch loads once the files have proved good.
    from gnnexplainer.trained.fitting import Settings, fit

    check_model_path(args.out)
    check_device(args.device)
    options = ("layers", "width", "steps", "seed", "split", "balance", "fill_missing", "device")
    settings = Settings(**{name: getattr(args, name) for name in options}, progress=sys.stderr.isatty())
    fitted = fit(source, encoding, settings)
    save_model(Trained(fitted.network, encoding, keys, args.fill_missing), args.out)

    if args.json:
        sizes = {name: len(part) for name, part in fitted.split._asdict().items()}
        about = {"model": str(args.out), "task": task, "classes": encoding.classes, "examples": sizes}
        print(json.dumps(about | fitted.scores, indent=2))
    else:
        show(_verdict(fitted.scores, count(len(fitted.split.test), task)))
        if (
            not args.balance
            and fitted.scores.get("accuracy", 0) > fitted.scores.get("balanced_accuracy", 0) + 0.2
        ):
            show("The model often misses the rare classes; --balance gives them more weight.")
        show(f"Saved {args.out}.")


def _task_and_label(args: argparse.Namespace, source: "Source") -> "tuple[Task, str | None]":
    from gnnexplainer.tables.table import listing

    label, task = args.label, args.task
    if task is None:
        of_edges = label and source.edges.lookup(label) and not source.nodes.lookup(label)
        task = "graph" if source.graphs else "link" if of_edges else "node"
    if task == "link" and not label:
        if args.regression:
            raise ValueError("--regression needs a --label among the columns of the edges.")
        if source.label and source.nodes.lookup(source.label):
            args.ignore.append(source.label)
        return task, None
    if not (label := label or source.label):
        columns = listing([*(source.graphs.table if source.graphs else source.nodes).columns])
        raise ValueError(
            f"Name the column to predict with --label (the columns are {columns}), "
            "or pass --task link to predict which nodes are linked."
        )
    return task, label


def _plan(encoding: "Encoding") -> str:
    from gnnexplainer.tables.table import listing

    if encoding.label is None:
        lines = ["Learning whether two nodes are linked."]
    else:
        kind = f"the classes {listing(encoding.classes)}" if encoding.classes else "a quantity"
        lines = [f"Learning each {encoding.task}'s {encoding.label.column!r}: {kind}."]
    for owner, features in (("Node", encoding.nodes), ("Edge", encoding.edges)):
        for kind, numeric in (("numbers", True), ("categories", False)):
            if names := [feature.column for feature in features if (feature.categories is None) == numeric]:
                lines.append(f"  {owner} features, as {kind} ({len(names):,}): {listing(names)}")
    return "\n".join(
        lines if len(lines) > 1 else [*lines, "  There are no features: structure alone decides."]
    )


def _verdict(scores: dict[str, float], tested: str) -> str:
    if "rmse" in scores:
        better = scores["rmse"] < scores["baseline_rmse"]
        text = (
            f"Held-out RMSE: {scores['rmse']:.4g} on {tested} "
            f"(always the mean: {scores['baseline_rmse']:.4g}); mean absolute error {scores['mae']:.4g}."
        )
    else:
        better = scores["accuracy"] > scores["baseline_accuracy"] or scores.get("auc", 0) > 0.7
        auc = f", AUC {scores['auc']:.3f}" if "auc" in scores else ""
        text = (
            f"Held-out accuracy: {scores['accuracy']:.3f} on {tested} (always the commonest class: "
            f"{scores['baseline_accuracy']:.3f}); balanced {scores['balanced_accuracy']:.3f}{auc}."
        )
    return text if better else f"{text}\nThat is no better than a guess: explanations will say little."

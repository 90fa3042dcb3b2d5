"""What `gnnexplainer explain` does: load, choose the targets, explain, print and write."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gnnexplainer.cli.console import count, say, show
from gnnexplainer.cli.data import check_device, input_paths
from gnnexplainer.cli.destinations import REPORT, SAVED, check_results_folder
from gnnexplainer.cli.own_model import MODULE
from gnnexplainer.cli.subject import Subject, load_subject
from gnnexplainer.cli.targets import as_option, class_number, named_targets, narrow
from gnnexplainer.explainer import Explainer
from gnnexplainer.explanation import Explanation, Explanations
from gnnexplainer.report import MOST_TARGETS
from gnnexplainer.tables.table import listing

MOST_SHOWN = 10  # explanations in the terminal, when all of them go to a folder


def explain_files(args: argparse.Namespace) -> None:
    """Run the command."""
    if args.out:
        check_results_folder(args.out, [*input_paths(args), Path(args.model), *filter(None, [args.weights])])
    check_device(args.device)
    with redirect_stdout(sys.stderr):  # What a user's model prints is no part of the results.
        found = _explain(args, load_subject(args))
    if args.out:
        found.save(args.out / SAVED)
        found.write_tables(args.out)
        if len(found) > MOST_TARGETS:
            say(f"The report shows the first {MOST_TARGETS:,}; the tables hold them all.")
        found[:MOST_TARGETS].report(args.out / REPORT)
    if args.json:
        print("[" + ",".join(f"\n{json.dumps(as_json(e))}" for e in found) + "\n]")
    else:
        shown = found[:MOST_SHOWN] if args.out else found
        lines = [repr(e) for e in shown]
        if len(found) > len(shown):
            lines.append(f"... and {len(found) - len(shown):,} more")
        held = sum(e.check.ok for e in found)
        lines.append(f"{len(found):,} explained; the edges alone keep the prediction for {held:,}.")
        show("\n".join(lines))
    if args.out:
        say(f"Wrote the tables, {SAVED} and the report: open {args.out / REPORT}")


def as_json(e: Explanation) -> dict[str, Any]:
    """One explanation in the user's own ids and names."""
    name = e.layout.node_name
    chosen, _ = e.units(e.ranks < e.size)
    ends = [name(node) for node in e.anchors]
    per_edge = {"scores": e.scores, "spreads": e.spreads, "effects": e.effects}
    return {
        "target": e.layout.name if e.task == "graph" else ends if e.task == "link" else ends[0],
        "label": e.layout.class_name(e.label),
        "predicted": e.layout.class_name(e.predicted),
        "subgraph": [[name(u), name(v)] for u, v in e.ends[:, chosen].T.tolist()],
        **{
            key: np.round(v[chosen].astype(float), 6).tolist() for key, v in per_edge.items() if v is not None
        },
        "top_features": [feature for feature, _ in e.named_features()],
        "top_edge_features": [feature for feature, _ in e.named_edge_features()],
        "check": asdict(e.check),
    }


def _explain(args: argparse.Namespace, subject: Subject) -> Explanations:
    encoding = subject.encoding
    targets = named_targets(args, subject)
    options: dict[str, Any] = {
        name: getattr(args, name)
        for name in ("size", "num_features", "method", "steps", "seed", "repeats", "signed")
    }
    options["features"] = not args.no_features and bool(encoding.nodes or encoding.edges)
    options["label"] = None if args.for_class is None else class_number(subject, args.for_class)
    with _in_the_commands_words(subject), _cluster(args.scheduler) as client:
        model = subject.model.to(args.device)
        explainer = Explainer(
            model, subject.data, undirected=not encoding.directed, output=subject.output, watch=False
        )
        targets = narrow(args, subject, explainer, targets)
        if not len(targets):
            say(f"No {encoding.task} fits the choice, so there is nothing to explain.")
            return Explanations([])
        say(f"Explaining {count(len(targets), encoding.task)}.")
        return explainer.explain(
            **as_option(subject, targets), **options, checkpoint=args.resume, client=client
        )


@contextmanager
def _in_the_commands_words(subject: Subject) -> Iterator[None]:
    """Word errors for the command line. A user's model that fails was most likely given the wrong columns."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r'\boutput="(\w+)"', r"--output \1", str(error))
        if subject.own and "forward=" in message:
            names = (subject.data[0] if isinstance(subject.data, list) else subject.data).feature_names
            message += (
                f"\nIt was given {count(len(names), 'node feature')}: {listing(names)}. If it takes others, "
                "see --label, --ignore and --categorical. In place of forward=, give --model a module "
                "that wraps yours."
            )
        raise ValueError(message) from error


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    """A client of the Dask cluster at an address, if there is one."""
    if address is None:
        yield None
        return
    try:
        import cloudpickle
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'gnnexplainer[cluster]'") from None
    # The workers cannot import the user's file.
    for name in [name for name in sys.modules if name.startswith(MODULE)]:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        yield client

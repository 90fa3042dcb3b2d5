"""From the options that say what to explain to the library's `nodes=`, `links=` or `graphs=`."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnnexplainer.cli.subject import Subject
from gnnexplainer.explainer import Explainer
from gnnexplainer.tables.encoding import targets_table
from gnnexplainer.tables.table import clean, listing, positions, quote


def named_targets(args: argparse.Namespace, subject: Subject) -> np.ndarray:
    """Those of --target [T] or --link [T, 2], or else all that there are."""
    source, task = subject.source, subject.encoding.task
    if args.target and task == "link":
        raise ValueError("This model predicts links: name one with --link ID ID.")
    if args.link and task != "link":
        raise ValueError(
            f"This model predicts {task}s: name one with --target ID, or train with --task link."
        )
    if args.link:
        ends = [end for link in args.link for end in link]
        return _find(ends, source.node_ids, "node", source.nodes.origin).reshape(-1, 2)
    if args.target:
        ids = source.graphs.ids if source.graphs else source.node_ids
        return _find(args.target, ids, task, targets_table(source, task).origin)
    return source.ends.T if task == "link" else np.arange(len(targets_table(source, task)))


def narrow(
    args: argparse.Namespace, subject: Subject, explainer: Explainer, targets: np.ndarray
) -> np.ndarray:
    """The targets that --class, --misclassified and --limit leave."""
    encoding = subject.encoding
    if args.predicted is not None or args.misclassified:
        if subject.output == "regression":
            raise ValueError("A regression has no classes. Choose the targets with --target or --all.")
        if args.misclassified and encoding.label is None and encoding.task != "link":
            raise ValueError("--misclassified needs the true classes: name their column with --label.")
        predicted = np.asarray(explainer.predict(**as_option(subject, targets)).cpu())
        kept = np.ones(len(targets), dtype=bool)
        if args.predicted is not None:
            kept &= predicted == class_number(subject, args.predicted)
        if args.misclassified:
            truth = encoding.labels(subject.source) if encoding.label else np.ones(len(targets))
            kept &= (predicted != truth) & ~np.isnan(truth)
        targets = targets[kept]
    if args.limit and len(targets) > args.limit:
        targets = targets[np.arange(args.limit) * len(targets) // args.limit]
    return targets


def as_option(subject: Subject, targets: np.ndarray) -> dict[str, Any]:
    """The keyword argument that asks the library for these targets."""
    return {f"{subject.encoding.task}s": targets}


def class_number(subject: Subject, name: str) -> int:
    """The output column of a class, from its name, or from its number where no names are known."""
    classes = subject.encoding.classes
    if classes is None:
        if not name.isdecimal():
            raise ValueError(
                f"The classes have no names here: give {name!r} as a number, or pass --class-names."
            )
        return int(name)
    for number in np.flatnonzero([clean(name).casefold() == other.casefold() for other in classes])[:1]:
        return classes.index(name) if name in classes else int(number)
    raise ValueError(f"There is no class {name!r}. The classes are {listing(classes)}.")


def _find(names: Sequence[str], ids: pa.Array, noun: str, origin: str) -> np.ndarray:
    rows = positions([clean(name) for name in names], ids)
    if (rows < 0).any():
        name = clean(names[int(rows.argmin())])
        alike = pc.equal(pc.utf8_ltrim(pc.utf8_lower(ids), "0"), name.lower().lstrip("0"))
        near = ids.filter(alike)[:3].to_pylist()
        hint = f"Did you mean {listing(near)}?" if near else f"Its ids begin {listing(ids[:3].to_pylist())}."
        raise ValueError(f"{origin} has no {noun} {quote(name)}. {hint}")
    return rows

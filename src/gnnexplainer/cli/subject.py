"""The model that is explained, with the data encoded as that model takes it."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn
from torch_geometric.data import Data
from torch_geometric.utils import from_smiles

from gnnexplainer.cli.console import say
from gnnexplainer.cli.data import keys_of, read_source
from gnnexplainer.cli.own_model import load_own_model
from gnnexplainer.explanation import Output, Task
from gnnexplainer.tables.columns import Label
from gnnexplainer.tables.encoding import Encoding, fit_encoding, targets_table
from gnnexplainer.tables.graphs import to_named
from gnnexplainer.tables.source import Source
from gnnexplainer.tables.table import clean, listing
from gnnexplainer.trained import load_model

OWN_MODEL_OPTIONS = ("weights", "class_names", "output", "ignore", "categorical")
WEIGHT_COLUMNS = ("weight", "edge_weight")
# The columns of PyG's `from_smiles`.
ATOM_COLUMNS = "element chirality degree charge hydrogens radicals hybridisation aromatic ring"
BOND_COLUMNS = "bond stereo conjugated"


@dataclass(frozen=True)
class Subject:
    """A model and its data."""

    model: nn.Module
    output: Output | None
    source: Source
    encoding: Encoding
    data: Data | list[Data]
    own: bool


def load_subject(args: argparse.Namespace) -> Subject:
    """From `--model` and the options that name the data."""
    file, _, name = args.model.rpartition(":")
    if file.endswith(".py"):
        return _own(args, Path(file), name)
    if args.model.endswith(".py"):
        raise ValueError(f"Name the model within the file: --model {args.model}:NAME.")
    if Path(args.model).suffix in (".pt", ".pth", ".ckpt", ".safetensors") and not _is_stored(args.model):
        raise ValueError(f"For your own weights, pass --model FILE.py:NAME --weights {args.model}.")
    return _stored(args)


def _is_stored(path: str) -> bool:
    try:
        load_model(path)
    except ValueError:
        return False
    return True


def _stored(args: argparse.Namespace) -> Subject:
    trained = load_model(args.model)
    encoding = trained.encoding
    for option in OWN_MODEL_OPTIONS:
        if getattr(args, option):
            raise ValueError(
                f"--{option.replace('_', '-')} is for your own model; {args.model} has that stored."
            )
    if args.directed and not encoding.directed:
        raise ValueError(f"{args.model} was trained on undirected edges. Train it again with --directed.")
    if args.task not in (None, encoding.task):
        raise ValueError(f"{args.model} predicts {encoding.task}s, so --task {args.task} does not apply.")
    if args.label and encoding.label:
        if args.label.casefold() in {
            feature.column.casefold() for feature in [*encoding.nodes, *encoding.edges]
        }:
            raise ValueError(
                f"{args.model} predicts {encoding.label.column!r}; {args.label!r} is a feature of it."
            )
        encoding = replace(encoding, label=replace(encoding.label, column=args.label))
    label = encoding.label.column if encoding.label else None
    source = read_source(args, keys_of(args, trained.keys), encoding.directed, label, True, args.target)
    targets_table(source, encoding.task)
    if source.kind == "tables" and encoding.nodes and not args.nodes:
        raise ValueError(f"{args.model} takes node features, so pass their table as --nodes.")
    data = to_named(source, encoding, args.fill_missing or trained.fill_missing)
    output: Output = "multiclass" if encoding.classes else "regression"
    return Subject(trained.network, output, source, encoding, data, own=False)


def _own(args: argparse.Namespace, file: Path, name: str) -> Subject:
    source = read_source(args, keys_of(args), args.directed, args.label, True, args.target)
    task: Task = args.task or ("graph" if source.graphs else "link" if args.link else "node")
    label, ignore = args.label or source.label, args.ignore
    if label and task == "link" and not source.edges.lookup(label):  # It is the nodes' label.
        label, ignore = None, [*ignore, label]
    names = [clean(name) for name in args.class_names or ()]
    encoding = fit_encoding(
        source,
        task,
        None if names else label,
        directed=args.directed,
        regression=None if args.output is None else args.output == "regression",
        categorical=args.categorical,
        ignore=[*ignore, label] if names and label else ignore,
    )
    if names:
        encoding = replace(encoding, label=Label(label or "label", names))
    elif encoding.label and encoding.classes:
        say(
            f"The model's classes are taken to be {listing(encoding.classes)}, in this order (--class-names)."
        )
    data = to_named(source, encoding, args.fill_missing)
    if source.kind == "smiles":
        for molecule in data:
            molecule.update(from_smiles(molecule.smiles))
            molecule.update(
                {"feature_names": ATOM_COLUMNS.split(), "edge_feature_names": BOND_COLUMNS.split()}
            )
    for column, feature in enumerate(encoding.edge_feature_names):
        if feature.casefold() in WEIGHT_COLUMNS:
            say(f"The column {feature!r} is also the model's edge_weight, if it takes one.")
            for graph in data if isinstance(data, list) else [data]:
                graph.edge_weight = graph.edge_attr[:, column].clone()
    output: Output | None = args.output or ("regression" if encoding.label and not encoding.classes else None)
    return Subject(load_own_model(file, name, args.weights), output, source, encoding, data, own=True)

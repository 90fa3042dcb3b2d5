"""The options that name the data, which `train` and `explain` share, and the reading of it."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from gnnexplainer.cli.console import count, say, text_encoding

if TYPE_CHECKING:
    from gnnexplainer.tables.source import Keys, Source


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """The files, and how to read them."""
    group = parser.add_argument_group("data")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--edges", type=Path, metavar="FILE", help="CSV, TSV or Parquet; the first two columns are the ends")
    add("--graph", type=Path, metavar="PATH", help="a GraphML file, an .npz file or a TU folder")
    add("--smiles", type=Path, metavar="FILE", help="a table with one molecule in each row")
    add = group.add_argument
    add("--nodes", type=Path, metavar="FILE", help="goes with --edges; the first column is the id")
    add("--directed", action="store_true", help="an edge passes information from its first end only")

    add = parser.add_argument_group("reading tables").add_argument
    add("--id", metavar="COLUMN", help="the ids of the nodes or molecules, if not the first column")
    add("--ends", nargs=2, metavar="COLUMN", help="the edges' ends, if not the first two columns")
    add("--graph-column", metavar="COLUMN", help="each node's graph, if the tables hold many graphs")
    add(
        "--smiles-column", metavar="COLUMN", help='the molecules, if not the column with "smiles" in its name'
    )
    add("--no-header", action="store_true", help="the tables have none; their columns are named 1, 2, ...")
    add(
        "--encoding",
        type=text_encoding,
        default="utf-8",
        metavar="NAME",
        help="such as cp1252 (default: utf-8)",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or ,: the other one then groups thousands")
    add("--fill-missing", action="store_true", help="a missing feature is the mean, or no category")


def add_column_options(group: "argparse._ArgumentGroup") -> None:
    """Which columns are features, and of which kind."""
    for name, meaning in [("--ignore", "are no features"), ("--categorical", "hold numbers that are codes")]:
        group.add_argument(
            name, nargs="+", action="extend", default=[], metavar="COLUMN", help=f"columns that {meaning}"
        )


def input_paths(args: argparse.Namespace) -> list[Path]:
    """The data's files and folders."""
    return [path for path in (args.edges, args.graph, args.smiles, args.nodes) if path]


def keys_of(args: argparse.Namespace, stored: "Keys | None" = None) -> "Keys":
    """The key columns that the options name, or else those that a model was trained with."""
    from gnnexplainer.tables.source import Keys

    return Keys(**{name: getattr(args, name) or value for name, value in vars(stored or Keys()).items()})


def read_source(
    args: argparse.Namespace,
    keys: "Keys",
    directed: bool,
    label: str | None,
    skip_bad: bool,
    wanted: Collection[str] = (),
) -> "Source":
    """Read the data that the options name, and say what it holds."""
    from gnnexplainer.tables import edge_list, files, graphml, npz, smiles, tu

    for path in input_paths(args):
        path.stat()
    path = input_paths(args)[0]
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    tables = args.edges and not (path.is_dir() or suffixes & {".npz", ".graphml"})
    for name in ("nodes", "ends", "graph_column"):
        if getattr(args, name) and not tables:
            raise ValueError(f"--{name.replace('_', '-')} goes with a table of --edges, which {path} is not.")
    if args.smiles and directed:
        raise ValueError("Bonds have no direction: --smiles does not go with --directed.")

    dialect = files.Dialect(args.encoding, not args.no_header, args.decimal)
    if args.smiles:
        source = smiles.read_smiles(path, dialect, keys, label, skip_bad, wanted)
    elif tables:
        source = edge_list.read_edge_list(path, args.nodes, dialect, keys)
    elif path.is_dir():
        source = tu.read_tu(path)
    elif ".npz" in suffixes:
        source = npz.read_npz(path)
    elif suffixes & {".graphml", ".xml"}:
        source = graphml.read_graphml(path, directed)
    else:
        raise ValueError(
            f"--graph takes a .graphml file, an .npz file or a TU folder. Pass {path} as --edges."
        )
    graphs = f"{count(len(source.graphs.ids), 'graph')} with " if source.graphs else ""
    say(f"Read {graphs}{count(len(source.nodes), 'node')} and {count(len(source.edges), 'edge')}.")
    return source


def check_device(name: str) -> None:
    """Refuse a device that PyTorch cannot use here."""
    import torch

    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"--device {name} cannot be used: {str(error).splitlines()[0]}") from None

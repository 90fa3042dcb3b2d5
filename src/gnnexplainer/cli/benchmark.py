"""`gnnexplainer benchmark`: quality, speed and scale, next to PyG's explainer."""

import argparse
from pathlib import Path

from gnnexplainer.cli.console import positive, say, show
from gnnexplainer.cli.data import check_device

QUALITY = ("planted", "graphs", "faithfulness", "stability", "features")
TABLES = (*QUALITY, "prototypes", "speed", "scale")

EXAMPLES = """\
tables:
  planted       the paper's Table 1, precision at the motif's size, and predictions kept
  graphs        motifs in molecules and in BA-2motifs
  faithfulness  Fidelity- and Fidelity+ on Cora and CiteSeer
  stability     overlap between seeds
  features      the informative features of BA-Community
  prototypes    the motifs that prototypes recover, and their time; always run in full
  speed         time against PyG, one target alone, and the distance from the machine's limit
  scale         time and memory on large graphs

examples:
  the synthetic sets, which need no files, without PyG's slow rows:
    gnnexplainer benchmark --no-pyg
  all quality tables:
    gnnexplainer benchmark --data DATA --cache models
  two rows of the speed table:
    gnnexplainer benchmark speed --data DATA --only Mutagenicity "Cora, GAT"
  PyG's rows once, and ours beside them:
    gnnexplainer benchmark --methods pyg --out pyg.json
    gnnexplainer benchmark --no-pyg --include pyg.json
"""


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add the subcommand."""
    parser = subparsers.add_parser(
        "benchmark",
        help="measure quality and speed, next to PyG's explainer",
        description="Print tables of figures as Markdown, and write them as JSON. Nothing is downloaded.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("tables", nargs="*", type=_table, metavar="TABLE", help="see below; default: the first five")
    add("--data", type=Path, metavar="DIR", help="the public data sets; without it, generated sets alone")
    add("--only", nargs="+", default=[], metavar="TEXT", help="the sets or rows whose name holds such a text")
    add("--methods", nargs="+", metavar="METHOD", help="of the quality tables: those of explain, and pyg")
    add("--no-pyg", action="store_true", help="leave PyG's slow rows out of the quality tables")
    add("--seeds", type=positive, default=5, metavar="N", help="runs of each quality figure (default: 5)")
    add("--every", type=positive, default=1, metavar="N", help="a rough run: each Nth target, smaller graphs")
    add("--device", default="cpu", help="of the speed table, such as cuda (default: cpu)")
    add("--cache", type=Path, metavar="DIR", help="keep trained models here for later runs")
    add("--include", nargs="+", type=Path, default=[], metavar="JSON", help="add the cells of earlier runs")
    add("--out", type=Path, default=Path("benchmark.json"), metavar="JSON", help="default: benchmark.json")


def run(args: argparse.Namespace) -> None:
    """Measure, saving after each figure, so that an interrupted run keeps what it has."""
    from gnnexplainer.benchmarks import results, tables
    from gnnexplainer.benchmarks.settings import METHODS, Settings
    from gnnexplainer.benchmarks.source import Source

    if unknown := set(args.methods or ()) - set(METHODS):
        raise ValueError(f"There is no method {min(unknown)!r}. Choose from: {', '.join(METHODS)}.")
    if args.data and not args.data.is_dir():
        raise ValueError(f"--data {args.data} is not a folder. Name the one that holds the data sets.")
    if args.out.is_file() and args.out.stat().st_size:
        results.read(args.out)  # results replace only earlier results
    check_device(args.device)
    methods = [method for method in args.methods or METHODS if not (args.no_pyg and method == "pyg")]
    settings = Settings(
        Source(args.data, args.cache), methods, args.seeds, args.only, args.every, args.device
    )
    about = results.machine(args.device) | {
        "data": "public" if args.data else "generated",
        "every": args.every,
        "included": [path.name for path in args.include],
    }
    included = [cell for path in args.include for cell in results.read(path)]
    if not args.data:
        say("No --data: the synthetic sets are generated, and the others are left out.")
    cells: dict[tuple[str, str, str], results.Cell] = {}
    for name in args.tables or QUALITY:
        for cell in tables.TABLES[name](settings):
            say(f"{cell.table} | {cell.row} | {cell.column}: {cell}")
            cells[cell.table, cell.row, cell.column] = cell
            kept = [old for old in included if (old.table, old.row, old.column) not in cells]
            results.write(args.out, [*cells.values(), *kept], about)
    if not cells:
        raise ValueError("These options leave nothing to measure. Check --only and --methods, or add --data.")
    show(results.markdown(results.read(args.out)))
    say(f"Wrote {args.out}.")


def _table(name: str) -> str:
    if name not in TABLES:
        raise argparse.ArgumentTypeError(f"there is no table {name!r}; choose from {', '.join(TABLES)}")
    return name

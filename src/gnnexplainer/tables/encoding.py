"""Which columns a model takes and predicts, so that any file is encoded as its training files were."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnexplainer.tables.columns import Feature, Label, fit_feature, fit_label
from gnnexplainer.tables.source import Source
from gnnexplainer.tables.table import Table, listing, suggest

if TYPE_CHECKING:  # Bad files are reported without waiting for PyTorch.
    from gnnexplainer.explanation import Task

LINK_CLASSES = ("no link", "link")


@dataclass(frozen=True)
class Encoding:
    """Only the columns listed here ever reach the model."""

    task: "Task"
    directed: bool
    nodes: Sequence[Feature]
    edges: Sequence[Feature]
    label: Label | None  # None where a model tells whether a link exists, or a user names no label

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Encoding":
        """The inverse of `dataclasses.asdict`."""
        nodes, edges = ([Feature(**feature) for feature in fields[part]] for part in ("nodes", "edges"))
        label = fields["label"] and Label(**fields["label"])
        return cls(fields["task"], fields["directed"], nodes, edges, label)

    @property
    def classes(self) -> Sequence[str] | None:
        """The names of the classes, if they are known."""
        if self.label is None:
            return LINK_CLASSES if self.task == "link" else None
        return self.label.classes

    @property
    def feature_names(self) -> list[str]:
        """The columns of `x`. Without any, the nodes get one feature that is always 1."""
        return [name for feature in self.nodes for name in feature.names] or ["constant"]

    @property
    def edge_feature_names(self) -> list[str]:
        """The columns of `edge_attr`."""
        return [name for feature in self.edges for name in feature.names]

    def labels(self, source: Source) -> np.ndarray:
        """The label of each node, row of edges or graph, as `Label.read` gives it."""
        assert self.label is not None
        labels = self.label.read(targets_table(source, self.task))
        if source.kind == "tables" and source.graphs:
            own, shared = self.label.read(source.nodes), labels[source.graphs.of_node]
            problem = f"the label {self.label.column!r} differs from that of its graph's first node."
            source.nodes.require((own == shared) | np.isnan(own), problem)
        return labels


def targets_table(source: Source, task: "Task") -> Table:
    """The table that has a row for each thing that is predicted."""
    if (task == "graph") != (source.graphs is not None):
        holds = "a collection of graphs" if source.graphs else "one graph"
        needs = "one graph" if source.graphs else "--smiles, a TU folder, or tables with --graph-column"
        raise ValueError(f"{source.nodes.origin} holds {holds}, but predicting {task}s needs {needs}.")
    return source.graphs.table if source.graphs else source.edges if task == "link" else source.nodes


def fit_encoding(
    source: Source,
    task: "Task",
    label: str | None,
    *,
    directed: bool = False,
    regression: bool | None = None,
    categorical: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Encoding:
    """Every column of the nodes and edges is a feature, but for the label and those to `ignore`."""
    targets = targets_table(source, task)
    tables = [source.nodes, source.edges, targets]
    ignored, as_categories = _resolve(tables, ignore), _resolve(tables, categorical) | source.categorical
    fitted = None
    if label is not None:
        label = targets.find(label, "The ids and the edges' ends aside, --label must name one of them.")
        fitted = fit_label(targets, label, False if label in as_categories and not regression else regression)

    def features(table: Table, holds_label: bool) -> list[Feature]:
        names = table.without([*ignored, label if holds_label else None]).columns if len(table) else ()
        return [feature for name in names if (feature := fit_feature(table, name, name in as_categories))]

    nodes = features(source.nodes, task == "node" or (task == "graph" and source.kind == "tables"))
    return Encoding(task, directed, nodes, features(source.edges, task == "link"), fitted)


def _resolve(tables: Sequence[Table], names: Iterable[str]) -> set[str]:
    """The columns of these names in any of the tables."""
    resolved = set()
    for name in names:
        if not (found := {column for table in tables if (column := table.lookup(name))}):
            options = list(dict.fromkeys(column for table in tables for column in table.columns))
            raise ValueError(
                f"There is no column {name!r}. {suggest(name, options)}The columns are {listing(options)}."
            )
        resolved |= found
    return resolved

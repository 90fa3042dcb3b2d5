"""Decides what is recorded for which targets: nodes share one recording; links and graphs go in batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.chunks import Chunk
from gnnexplainer.engine.common import RecordedProblem
from gnnexplainer.engine.engine import Engine
from gnnexplainer.engine.proof import agree
from gnnexplainer.engine.subject import Prediction, Subject
from gnnexplainer.explanation import Output, Task
from gnnexplainer.goal import predict
from gnnexplainer.inputs.caller import Caller
from gnnexplainer.inputs.collection import Collection
from gnnexplainer.inputs.convert import is_networkx
from gnnexplainer.inputs.graph import Graph
from gnnexplainer.inputs.stores import store_of
from gnnexplainer.inputs.targets import Targets, read_graphs, read_on_graph
from gnnexplainer.layout import Layout

MOST_LINKS = 65_536


class _Batch(NamedTuple):
    """Consecutive targets that one recording may serve."""

    start: int
    members: Sequence[Any]  # graphs, or the pairs of links; for nodes, their rows
    layouts: Sequence[Layout]


class Planner:
    """One state of a model and its data, and what has been prepared for it."""

    def __init__(self, caller: Caller, source: Any, undirected: bool | None, output: Output | None) -> None:
        self._caller, self._source, self._undirected, self._output = caller, source, undirected, output
        self._node_engines: dict[str, Engine] = {}
        self._link_engines: dict[Any, Engine] = {}  # the last of each edge type

    def targets(self, task: Task, wanted: Any) -> Targets:
        """The targets that `nodes=`, `links=` or `graphs=` names."""
        if task == "graph":
            return read_graphs(wanted, len(self.collection))
        if task == "link" and not self._caller.takes("edge_label_index"):
            raise ValueError(
                "To explain links, the model must take them as edge_label_index. If it only embeds nodes, "
                "add its decoder: forward=lambda model, data: "
                "model.decode(model(data.x, data.edge_index), data.edge_label_index). "
                "If it returns a row for each edge, let it take the pairs to score apart from edge_index."
            )
        labels = {label: n for n, label in enumerate(self._source)} if is_networkx(self._source) else None
        return read_on_graph(task, wanted, self._graph.layout, labels)

    def chunks(self, targets: Targets, labels: np.ndarray | None) -> Iterator[Chunk]:
        """Chunks that cover the targets in order."""
        for start, members, layouts in self._batches(targets):
            done = 0
            for problem in self._problems(targets[start : start + len(members)], members, layouts[0]):
                own = slice(done, done := done + problem.slots.count)
                asked = slice(start + own.start, start + own.stop)
                chosen = None if labels is None else labels[asked]
                yield Chunk(
                    problem, range(asked.start, asked.stop), targets.public[asked], layouts[own], chosen
                )

    def predictions(self, targets: Targets) -> Tensor:
        """The label [T] that the model predicts for each target."""
        found = [torch.empty(0, dtype=torch.long)]
        for _, members, _ in self._batches(targets):
            if targets.task == "node":
                parts = [(self._node_engine(targets.kind).subject, targets.numbers)]
            elif engine := self._batch_engine(targets, members):
                parts = [(engine.subject, np.arange(len(members)))]
            else:
                parts = [(self._subject(targets, [member]), np.arange(1)) for member in members]
            found += [predict(subject.head.output, subject.tape.full[rows]).cpu() for subject, rows in parts]
        return torch.cat(found)

    @cached_property
    def collection(self) -> Collection:
        return Collection(self._source, self._caller)

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._caller.prepare(self._source), self._undirected)

    def _batches(self, targets: Targets) -> Iterator[_Batch]:
        if targets.task == "graph":
            for start, graphs in self.collection.batches(targets.numbers):
                yield _Batch(start, graphs, [graph.layout for graph in graphs])
            return
        step = MOST_LINKS if targets.task == "link" else len(targets) + 1
        for start in range(0, len(targets), step):
            members = targets.numbers[start : start + step].tolist()
            yield _Batch(start, members, [self._graph.layout] * len(members))

    def _problems(
        self, targets: Targets, members: Sequence[Any], layout: Layout
    ) -> Iterator[RecordedProblem]:
        anchors = targets.anchors(layout)
        if targets.task == "node":
            yield from self._node_engine(targets.kind).problems(targets.numbers, anchors)
            return
        done = 0
        if engine := self._batch_engine(targets, members):
            for problem in engine.sliced_problems(np.arange(len(members)), anchors):
                done += problem.slots.count
                yield problem
        for number in range(done, len(members)):
            alone = Engine(self._subject(targets, members[number : number + 1]), self._pools(targets))
            alone.reason = engine.reason if engine else alone.reason
            yield from alone.problems(np.arange(1), anchors[number : number + 1])

    def _node_engine(self, kind: str) -> Engine:
        if kind not in self._node_engines:
            graph, y = self._graph, store_of(self._graph.data, kind).get("y")
            task = Prediction("node", kind, graph.layout.node_counts[kind], self._output, y)
            self._node_engines[kind] = Engine(Subject(self._caller, graph, task))
        return self._node_engines[kind]

    def _batch_engine(self, targets: Targets, members: Sequence[Any]) -> Engine | None:
        """One recording for several links or graphs, unless the model gives them other outputs than alone."""
        if targets.task == "graph" and "adj" in members[0].data:
            return None
        # A lone target goes in twice, so that the axis of the targets cannot be mistaken.
        graph, prediction = self._inputs(targets, [*members] * (1 + (len(members) == 1)))
        last = self._link_engines.get(targets.kind)
        if (
            last
            and last.reason is None
            and last.subject.rows == prediction.rows
            and (subject := last.subject.relinked(graph))
        ):
            engine = Engine(subject, like=last)
        else:
            alone = self._subject(targets, members[-1:]).tape.full
            try:
                subject = Subject(self._caller, graph, prediction)
            except ValueError:
                return None
            together = subject.tape.full[-1:]
            if together.shape != alone.shape or not agree(subject, together, alone):
                return None
            engine = Engine(subject, self._pools(targets))
        if targets.task == "link":
            self._link_engines[targets.kind] = engine
        return engine

    def _subject(self, targets: Targets, members: Sequence[Any]) -> Subject:
        return Subject(self._caller, *self._inputs(targets, members))

    def _inputs(self, targets: Targets, members: Sequence[Any]) -> tuple[Graph, Prediction]:
        if targets.task == "graph":
            graph, y = self.collection.join(members, self._undirected), self.collection.labels
        else:
            graph = self._graph.with_links(targets.kind, members)
            y = store_of(self._graph.data, targets.kind).get("edge_label")
        return graph, Prediction(targets.task, targets.kind, len(members), self._output, y)

    def _pools(self, targets: Targets) -> Callable[[Any], Tensor] | None:
        return self.collection.pool if targets.task == "graph" else None

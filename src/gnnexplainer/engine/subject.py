"""The real model on the real graph: the truth that every replay is held against."""

import copy
import random
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnexplainer.engine.hazards import find_hazard
from gnnexplainer.engine.identity import Identity
from gnnexplainer.engine.masking import apply_masks
from gnnexplainer.engine.record import Recorder
from gnnexplainer.engine.relink import relink
from gnnexplainer.engine.tape import RESHAPES, Node, ancestors, widen
from gnnexplainer.explanation import Output, Task
from gnnexplainer.inputs.caller import Caller, UnknownParameter
from gnnexplainer.inputs.graph import Graph
from gnnexplainer.inputs.outputs import Head, Place, fetch, interpret, locate
from gnnexplainer.inputs.sandbox import sandbox
from gnnexplainer.inputs.stores import feature_key, store_of

aten = torch.ops.aten
REMEMBERED_BYTES = 32 << 20
_SQUASHES = {"softmax": "_softmax", "sigmoid": "sigmoid"}


class ModelFailed(ValueError):
    """The model raised an error of its own."""


class Prediction(NamedTuple):
    """What is known of the model's output before it runs."""

    task: Task
    kind: Any  # the node or edge type
    rows: int
    output: Output | None  # as the user declared it
    y: Any  # the data's labels, whose type may tell what the output is


@dataclass(frozen=True)
class Tape:
    """One forward pass, ready for masks."""

    output: Node  # [rows, C] logits
    full: Tensor  # its value
    features: Mapping[Node, Any]  # the leaves of features that the output depends on, and their kinds
    hidden: Node | None  # what the last linear layer was given
    decisions: list[Node]  # the values that Python code looked at
    imports: bool  # whether numbers came from outside PyTorch
    inputs: frozenset[Node]  # the leaves that came from the data
    links: Node | None  # the leaf of `edge_label_index`, unless Python may have read it
    hazard: str | None  # why the tape does not hold once edges are deleted
    precision: float  # the epsilon of its coarsest type


class Subject:
    """A model and a graph, with `rows` outputs for the nodes of one type, some links or some graphs."""

    def __init__(self, caller: Caller, graph: Graph, prediction: Prediction) -> None:
        self.caller, self.graph = caller, graph
        self.task, self.kind, self.rows, self._declared, self._y = prediction
        tensors = (
            value for store in graph.data.stores for value in store.values() if isinstance(value, Tensor)
        )
        self.device = caller.device or next(tensors, torch.empty(0)).device
        self._head: Head | None = None
        self._writes = False
        self._evaluated: dict[bytes, Tensor] = {}
        # Dense models differ on whether they want a batch axis.
        dense = "adj" in graph.data and not graph.layout.hetero and graph.data.adj.layout == torch.strided
        self._padded = dense and self.task == "graph"
        try:
            self.tape = self.record(None)
        except ModelFailed as error:
            if not dense:
                raise
            self._padded = not self._padded
            try:
                self.tape = self.record(None)
            except ModelFailed:
                raise error from error.__cause__
        # A model that divides by degrees needs the diagonal that its user added to the matrix.
        if graph.has_diagonal and self.tape.full.isfinite().all() and not self.empty.isfinite().all():
            warnings.warn(
                "The model gives no result without the loops on its matrix's diagonal, so they are never "
                "deleted: every check is of the subgraph together with those loops.",
                stacklevel=2,
            )
            graph.keep_diagonal()
            self._evaluated.clear()
            del self.empty
            self.tape = self.record(None)

    @property
    def head(self) -> Head:
        assert self._head is not None
        return self._head

    def evaluate(self, keep: np.ndarray | None, features: Mapping[Any, Tensor] | None = None) -> Tensor:
        """The logits [rows, C] with only the units `keep` [U] left, and perhaps other features."""
        data = self.graph.edited(None if keep is None else keep[self.graph.units.of_edge], features)
        return self._run(data, self.rows)

    def evaluate_around(self, anchors: np.ndarray, units: np.ndarray) -> Tensor:
        """The logits of some nodes or links on a graph of only `units`, their nodes and the `anchors`."""
        graph = self.graph
        data, moved = graph.cropped(graph.units.members(units)[1], anchors)
        if self.task == "node":
            return self._run(data, store_of(data, self.kind).num_nodes)[moved[:, 0]]
        store_of(data, self.kind).edge_label_index = torch.from_numpy(moved.T.copy()).to(self.device)
        return self._run(data, len(anchors))

    def _run(self, data: Any, rows: int) -> Tensor:
        recorder = Recorder() if self._writes else None  # it undoes the model's writes

        def work() -> Tensor:
            with recorder or nullcontext():
                return fetch(self._call(data), self.head.place, rows).clone()

        values = sandbox(self.caller.roots, self.device, work, recorder.finish if recorder else None)
        return self.head.logits(self._widen(values))

    def outputs(self, keep: np.ndarray, features: Mapping[Any, Tensor] | None = None) -> Tensor:
        """As `evaluate`, but remembered, and NaN if the model cannot run on so few edges."""
        if not features and keep.all():
            return self.tape.full
        key = b"" if features else np.packbits(keep).tobytes()
        if features or key not in self._evaluated:
            if len(self._evaluated) * (self.tape.full.nbytes + len(key)) > REMEMBERED_BYTES:
                self._evaluated.clear()
            try:
                self._evaluated[key] = self.evaluate(keep, features)
            except ModelFailed:
                self._evaluated[key] = torch.full_like(self.tape.full, torch.nan)
        return self._evaluated[key]

    @cached_property
    def empty(self) -> Tensor:
        """The logits with no edge at all."""
        return self.outputs(np.zeros(self.graph.unit_count, dtype=bool))

    def relinked(self, graph: Graph) -> "Subject | None":
        """The subject for as many other links of the same graph, if its tape can serve them."""
        tape, store = self.tape, store_of(graph.data, self.kind)
        attributes = {key for key in [*store, *store_of(self.graph.data, self.kind)] if "edge_label_" in key}
        if tape.links is None or attributes != {"edge_label_index"}:
            return None
        if (moved := relink(tape.output, tape.decisions, tape.links, store.edge_label_index)) is None:
            return None
        subject = copy.copy(self)
        vars(subject).pop("empty", None)
        subject.graph, subject._evaluated = graph, {}
        subject.tape = replace(tape, output=moved[0], links=moved[1], full=self._widen(moved[0].tensor()))
        return subject

    def record(self, keep: np.ndarray | None) -> Tape:
        """A tape of the model on the graph with only the units `keep` left."""
        graph, recorder = self.graph, Recorder()
        edges = None if keep is None else keep[graph.units.of_edge]
        data = graph.edited(edges)
        inputs = [value for store in data.stores for value in store.values() if isinstance(value, Tensor)]
        leaves = frozenset(recorder.node(value) for value in inputs if value.layout == torch.strided)
        features = {recorder.node(store_of(data, kind)[feature_key(kind)]): kind for kind in graph.features()}
        links = recorder.node(store_of(data, self.kind).edge_label_index) if self.task == "link" else None
        attributes = [recorder.node(tensor) for tensor in graph.edge_attributes(data)]
        for tensor, units, is_matrix in graph.carriers(data, edges):
            (recorder.matrices if is_matrix else recorder).watch(tensor, units)

        def work() -> tuple[Place, Node, Tensor, bool]:
            state = _random_state(self.device)
            # Without oneDNN a recurrent layer is plain matrix products.
            with torch.backends.mkldnn.flags(False, None, None, None), recorder:
                result = self._call(data)
            place = self._head.place if self._head else self._locate(result, recorder)
            with recorder:
                values = fetch(result, place, self.rows).clone()
            return (
                place,
                recorder.node(values),
                self._widen(values),
                state != _random_state(self.device),
            )

        place, output, values, draws = sandbox(self.caller.roots, self.device, work, recorder.finish)
        self._writes |= bool(recorder.overwritten)

        last = output.through(RESHAPES)
        if self._head is None:
            self._head = Head(place, *interpret(values, last.name, self._declared, self.task, self._y))
            if draws:
                self._refuse_randomness(self.head.logits(values))
        output, full = self._logits(output, values)
        identity = Identity(recorder.units, recorder.pointers)
        apply_masks([output, *recorder.decisions], identity, features)
        used = set(ancestors(output))
        floats = {node for node in used if node.dtype.is_floating_point}
        coarse = self.device.type == "cuda" and torch.get_float32_matmul_precision() != "highest"
        return Tape(
            output=output,
            full=full,
            features={node: kind for node, kind in features.items() if node in used},
            hidden=recorder.hidden if recorder.hidden in used else None,
            decisions=recorder.decisions,
            imports=any(node in floats and node.shape for node in recorder.imported),
            inputs=leaves,
            links=None if any(node in used and node.shape for node in recorder.imported) else links,
            hazard=find_hazard(output, recorder.decisions, attributes, identity),
            precision=max(
                torch.finfo(t).eps for t in {n.dtype for n in floats} | ({torch.half} if coarse else set())
            ),
        )

    def _logits(self, output: Node, values: Tensor) -> tuple[Node, Tensor]:
        """The output before the model's softmax or sigmoid, where nothing has saturated yet."""
        last = output.through(RESHAPES)
        over_columns = last.args[1:2] in [(), (-1,), (len(last.shape) - 1,)]
        if last.name == _SQUASHES.get(self.head.squash) and over_columns:
            logits = output.like(aten.reshape.default, last.args[0], output.shape)
            return logits, self._widen(logits.tensor())
        if self.head.squash == "none":
            return output, values
        return output.like(self.head.logits, output), self.head.logits(values)

    def _call(self, data: Any) -> Any:
        try:
            return self.caller(data, self._padded)
        except (UnknownParameter, MemoryError):
            raise
        except Exception as error:
            raise ModelFailed(
                f"The model failed on this graph with {type(error).__name__}: {error}\n"
                "Check that the features have the shape and type that it was trained on. If it is not called "
                "by the names of the data's attributes, pass forward=lambda model, data: model(...)."
            ) from error

    def _widen(self, values: Tensor) -> Tensor:
        return widen(values.detach().to(self.device))

    def _locate(self, result: Any, recorder: Recorder) -> Place:
        def last(tensors: list[Any]) -> list[int]:
            nodes = [recorder.node(torch.as_tensor(tensor)).through(RESHAPES) for tensor in tensors]
            sources = set(ancestors(*(source for node in nodes for source in node.inputs)))
            return list({node: number for number, node in enumerate(nodes) if node not in sources}.values())

        return locate(result, self.rows, self.task, self.kind, self._y, last)

    def _refuse_randomness(self, first: Tensor) -> None:
        def work() -> Tensor:
            torch.rand(97), torch.rand(97, device=self.device), np.random.rand(97), random.random()
            return self.evaluate(None)

        again = sandbox([], self.device, work)
        if not torch.allclose(first, again, rtol=1e-4, atol=1e-6 * float(first.abs().max()), equal_nan=True):
            raise ValueError(
                "The model's output is random even in eval mode, so it has no one prediction to explain. "
                "The usual cause is dropout that cannot be switched off: write "
                "F.dropout(x, p, training=self.training)."
            )


def _random_state(device: torch.device) -> tuple[Any, ...]:
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state(device)] if device.type == "cuda" else [])]
    numpy_state: Any = np.random.get_state()
    return (
        *(state.numpy().tobytes() for state in states),
        numpy_state[1].tobytes(),
        numpy_state[2],
        random.getstate(),
    )

"""Records one forward pass at the ATen level, resolving views and writes in place as it goes."""

import weakref
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from gnnexplainer.engine.shortcut import Shortcut
from gnnexplainer.engine.sparse import Matrices
from gnnexplainer.engine.tape import RESHAPES, Node, fill

aten = torch.ops.aten

# Values are kept only to save computing them again, so a huge graph costs little beyond its forward pass.
KEPT_BYTES = 128 << 20
SMALL_BYTES = 1 << 20

_FILLS = {"zeros": 0, "ones": 1, "empty": 0, "full": None}  # None: the last argument
_FILLS |= {form.format(name): n for name, n in _FILLS.items() for form in ("new_{}", "{}_like")}
_FILLS |= {"zero": 0, "empty_strided": 0, "new_empty_strided": 0}
_SPLITS = {"split", "split_with_sizes", "unsafe_split", "unsafe_split_with_sizes", "unbind"}
_DECISIONS = {"_local_scalar_dense", "equal", "allclose", "is_nonzero"}


class _Operation(NamedTuple):
    name: str
    pure: Any  # the same operation without the write
    writes: bool  # to its first argument
    views: bool  # its result shares the first argument's memory


@cache
def _describe(func: Any) -> _Operation:
    name, schema = func.overloadpacket.__name__, func._schema
    alias = schema.arguments[0].alias_info if schema.arguments else None
    if name in ("view", "_unsafe_view", "_reshape_alias"):
        return _Operation("reshape", aten.reshape.default, False, True)
    if alias is None or not alias.is_write:
        return _Operation(name, func, False, alias is not None)
    name = name.strip("_").removesuffix("_impl")
    views = torch.Tag.inplace_view in func.tags
    if hasattr(aten, name) and (twin := _twin(getattr(aten, name), _formals(func))):
        return _Operation(name, twin, not views, views)

    def on_a_copy(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        return func(tensor.clone(), *args, **kwargs)

    vars(on_a_copy).update(_schema=schema, tags=func.tags)
    return _Operation(name, on_a_copy, not views, views)


def _twin(packet: Any, formals: list[tuple[str, str]]) -> Any:
    overloads = (getattr(packet, name) for name in packet.overloads())
    return next((overload for overload in overloads if _formals(overload) == formals), None)


def _formals(func: Any) -> list[tuple[str, str]]:
    return [(formal.name, str(formal.type)) for formal in func._schema.arguments]


@dataclass(eq=False, slots=True)
class _Track:
    """What a live tensor holds now. A view's node is `base`'s node under one more operation."""

    node: Node
    base: "_Track | None" = None
    view: Node | None = None

    def read(self) -> Node:
        if self.base and self.view and (source := self.base.read()) is not self.view.args[0]:
            self.node = self.view = replace(self.view, args=(source, *self.view.args[1:]), value=None)
        return self.node

    def write(self, node: Node) -> None:
        if self.base and self.view:
            source, view = self.base.read(), self.view
            if view.name in RESHAPES:
                whole = source.like(aten.reshape.default, node, source.shape)
            elif view.name in ("select", "slice"):
                whole = source.like(
                    getattr(aten, f"{view.name}_scatter").default, source, node, *view.args[1:]
                )
            else:
                whole = source.like(write_through, source, node, lambda t: view.run(lambda _: t))
            self.base.write(whole)
            self.view = replace(view, args=(self.base.node, *view.args[1:]))
        self.node = node


def write_through(whole: Tensor, part: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    """`whole` with `part` written through an arbitrary view of it."""
    result = whole.clone()
    view(result).copy_(part)
    return result


class Recorder(TorchDispatchMode):
    """While active, gives every tensor that the model makes a `Node`."""

    def __init__(self) -> None:
        super().__init__()
        self.units: dict[Node, Tensor] = {}  # integer leaves, and the unit of each of their elements
        self.pointers: dict[Node, Node] = {}  # of compressed matrices, each with an index over its entries
        self.decisions: list[Node] = []  # values that Python code looked at
        self.imported: list[Node] = []  # values that came from outside PyTorch
        self.overwritten: list[tuple[Tensor, Tensor]] = []  # leaves that the model wrote to, and their past
        self.hidden: Node | None = None  # the last input of a matrix product that edges reach
        self.matrices = Matrices(self)
        self._tracks: dict[int, tuple[weakref.ref[Tensor], _Track]] = {}
        self._holders: dict[int, list[Node]] = defaultdict(list)  # by address, the nodes with a value there
        self._known: dict[Any, Node] = {}  # repeated work is recorded once
        self._on_edges: set[Node] = set()
        self._room = KEPT_BYTES
        self._shortcut = Shortcut()
        self._hidden_value: Tensor | None = None

    def node(self, tensor: Tensor) -> Node:
        """The node for what a tensor holds now; a new leaf if it was never seen."""
        return self._track(tensor).read()

    def watch(self, index: Tensor, units: Tensor) -> None:
        """Declares that the elements of an integer input belong to these units (-1 for none)."""
        node = self.node(index)
        self.units[node] = units.expand(index.shape)
        self._on_edges.add(node)

    def equate(self, tensor: Tensor, twin: Tensor) -> None:
        """Declares that `tensor` holds what the recorded `twin` holds."""
        self._follow(tensor, _Track(self.node(twin)))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name, pure, writes, views = _describe(func)
        if self.matrices.concern(name, args):
            self._shortcut.settle()
            result = func(*args, **kwargs)
            with self:
                self.matrices.restate(name, args, kwargs, result)
            return result

        formal = tuple(map(self._formal, args))
        named = {key: self._formal(arg) for key, arg in kwargs.items()}
        if writes:
            self._before_write(args[0])
        elif name == "native_batch_norm" and args[5]:  # it updates the statistics without saying so
            self._before_write(args[3:5])
        elif "out" in kwargs:
            self._before_write(kwargs["out"])
            del named["out"]
            pure = _twin(func.overloadpacket, _formals(func)[:-1]) or func.overloadpacket
        result = self._shortcut.run(func, args, kwargs, writes)

        if name in _DECISIONS:
            self.decisions += [arg for arg in formal if type(arg) is Node]
        elif name == "lift_fresh":
            self.imported.append(formal[0])
        elif name in _SPLITS:
            self._split(name, args, formal[0], result, views)
        elif isinstance(result, Tensor):
            node = self._emit(name, pure, formal, named, None, result, views)
            if writes or "out" in kwargs:
                self._track(result).write(node)
            else:
                self._follow(result, _Track(node, self._track(args[0]), node) if views else _Track(node))
            if name in ("mm", "addmm") and formal[-2] in self._on_edges:
                self.hidden, self._hidden_value = formal[-2], args[-2]
        elif isinstance(result, tuple | list):
            for pick, part in enumerate(result):
                if isinstance(part, Tensor):
                    self._follow(part, _Track(self._emit(name, pure, formal, named, pick, part, views)))
        return result

    def finish(self) -> None:
        """Undoes the model's writes to its inputs and its own state, and lets go of its tensors."""
        self._shortcut.settle()
        for tensor, past in reversed(self.overwritten):
            tensor.data.copy_(past)
        if self.hidden is not None and self._hidden_value is not None:
            self.hidden.value = self._hidden_value
        self._holders.clear()
        self._known.clear()

    def _emit(
        self, name: str, op: Any, args: Any, kwargs: Any, pick: int | None, result: Tensor, views: bool
    ) -> Node:
        shape = tuple(result.shape)
        if name in _FILLS or (name == "fill" and type(args[1]) is not Node):
            number = args[-1] if _FILLS.get(name) is None else _FILLS[name]
            name, op, args, kwargs = "fill", fill, (shape, number, result.dtype, result.device), {}
        elif name == "copy":
            source = args[1]
            name, op, args, kwargs = "expand", aten.expand.default, (source, shape), {}
            if (source.dtype, source.device) != (result.dtype, result.device):
                to = {"dtype": result.dtype, "device": result.device}
                cast = Node(
                    "_to_copy",
                    aten._to_copy.default,
                    (source,),
                    source.shape,
                    result.dtype,
                    result.device,
                    to,
                )
                args = (cast, shape)
        elif name == "reshape":
            args = (args[0], shape)

        key = (op, args, tuple(kwargs.items()), pick, result.dtype)
        if (node := self._known.get(key)) is None:
            node = self._known[key] = Node(name, op, args, shape, result.dtype, result.device, kwargs, pick)
            on_edges = not self._on_edges.isdisjoint(node.inputs)
            if on_edges:
                self._on_edges.add(node)
            if result.layout != torch.strided:
                node.value = result
            elif (
                not views
                and op is not fill
                and not self._shortcut.is_pending(result)
                and self._worth_keeping(result, on_edges)
            ):
                self._hold(node, result)
        return node

    def _worth_keeping(self, value: Tensor, on_edges: bool) -> bool:
        if value.is_floating_point() and value.nbytes > (
            min(SMALL_BYTES, self._room) if on_edges else self._room
        ):
            return False
        self._room = max(self._room - value.nbytes, SMALL_BYTES // 16)
        return True

    def _split(self, name: str, args: Any, source: Node, parts: list[Tensor], views: bool) -> None:
        position = 1 if name == "unbind" else 2
        dim, start = args[position] if len(args) > position else 0, 0
        for number, part in enumerate(parts):
            if name == "unbind":
                node = source.like(aten.select.int, source, dim, number, shape=part.shape)
            else:
                node = source.like(
                    aten.slice.Tensor, source, dim, start, start + part.shape[dim], shape=part.shape
                )
                start += part.shape[dim]
            if source in self._on_edges:
                self._on_edges.add(node)
            self._follow(part, _Track(node, self._track(args[0]), node) if views else _Track(node))

    def _formal(self, arg: Any) -> Any:
        if isinstance(arg, Tensor):
            return self._track(arg).read()
        return tuple(map(self._formal, arg)) if isinstance(arg, list | tuple) else arg

    def _track(self, tensor: Tensor) -> _Track:
        reference, track = self._tracks.get(id(tensor), (None, None))
        if reference is None or track is None or reference() is not tensor:
            track = _Track(Node("leaf", None, (), tuple(tensor.shape), tensor.dtype, tensor.device))
            with torch._C._DisableTorchDispatch():
                self._hold(track.node, tensor.data)
            self._follow(tensor, track)
        return track

    def _follow(self, tensor: Tensor, track: _Track) -> None:
        self._tracks[id(tensor)] = weakref.ref(tensor), track

    def _hold(self, node: Node, value: Tensor) -> None:
        node.value = value if node.op is None else value.detach()
        if value.layout == torch.strided:
            self._holders[value.untyped_storage().data_ptr()].append(node)

    def _before_write(self, written: Any) -> None:
        for tensor in written if isinstance(written, list | tuple) else [written]:
            if tensor is None:
                continue
            address = tensor.untyped_storage().data_ptr()
            if self._hidden_value is not None and self._hidden_value.untyped_storage().data_ptr() == address:
                self._hidden_value = None
            for node in self._holders.pop(address, ()):
                if node.op is None and node.value is not None:
                    past = node.value.clone()
                    self.overwritten.append((node.value, past))
                    node.value = past
                else:
                    node.value = None

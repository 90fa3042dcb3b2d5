"""A recorded forward pass: a graph of pure operations, with no aliasing and no writes in place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

HALF = (torch.float16, torch.bfloat16)

# Operations that leave the elements and their order as they are.
RESHAPES = frozenset({"reshape", "squeeze", "unsqueeze", "detach", "alias", "clone"})


@dataclass(eq=False, slots=True)
class Node:
    """One tensor of the forward pass. Without an `op` it is a leaf: an input or a parameter."""

    name: str
    op: Any
    args: tuple[Any, ...]  # as the model gave them, with a Node for each tensor
    shape: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    kwargs: dict[str, Any] = field(default_factory=dict)
    pick: int | None = None  # which result, if the operation has several
    value: Tensor | None = None  # None where it was not worth keeping
    masked: bool = False  # whether an edge mask reaches it
    featured: bool = False  # whether the features reach it

    @property
    def inputs(self) -> list["Node"]:
        found = []
        for arg in (*self.args, *self.kwargs.values()):
            if type(arg) is Node:
                found.append(arg)
            elif type(arg) is tuple:
                found += [item for item in arg if type(item) is Node]
        return found

    def argument(self, name: str, default: Any = None) -> Any:
        """An argument by its name in the operation's schema."""
        for position, formal in enumerate(self.op._schema.arguments):
            if formal.name == name:
                given = self.args[position] if position < len(self.args) else self.kwargs.get(name)
                return given if given is not None else formal.default_value
        return default

    def like(self, op: Any, *args: Any, shape: Iterable[int] | None = None) -> "Node":
        """A new node of this one's type, and by default of its shape."""
        size = self.shape if shape is None else tuple(shape)
        return Node(op.__name__.partition(".")[0], op, args, size, self.dtype, self.device)

    def run(self, get: Callable[["Node"], Any], wide: bool = False) -> Tensor:
        """Applies the operation to `get` of each input; `wide` lifts half precision to single."""
        args = [substitute(arg, get, wide) for arg in self.args]
        result = self.op(*args, **{key: substitute(arg, get, wide) for key, arg in self.kwargs.items()})
        return result if self.pick is None else result[self.pick]

    def tensor(self) -> Tensor:
        """The value that the model computed, computed again if it was not kept."""
        if self.value is not None:
            return self.value
        known: dict[Node, Tensor] = {}
        for node in in_order([self], lambda node: node.inputs if node.value is None else ()):
            known[node] = node.run(known.__getitem__) if node.value is None else node.value
        return known[self]

    def constant(self) -> Tensor:
        """`tensor`, in a form that a replay can differentiate through."""
        value = self.tensor()
        return widen(value.clone() if value.is_inference() else value)

    def through(self, names: Iterable[str]) -> "Node":
        """The first node upstream whose operation is none of `names`."""
        node = self
        while node.name in names:
            node = node.args[0]
        return node

    def is_fill(self, number: float) -> bool:
        """Whether every element is `number` by construction."""
        node = self.through(RESHAPES | {"expand"})
        return node.op is fill and node.args[1] == number


def widen(values: Tensor) -> Tensor:
    """Replays run half-precision models in single precision."""
    return values.float() if values.dtype in HALF else values


def substitute(arg: Any, get: Callable[[Node], Any], wide: bool) -> Any:
    """An argument with `get` of each of its nodes in that node's place."""
    if type(arg) is Node:
        return get(arg)
    if type(arg) is tuple:
        return [get(item) if type(item) is Node else item for item in arg]
    return torch.float32 if wide and type(arg) is torch.dtype and arg in HALF else arg


def fill(shape: Iterable[int], number: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """What `zeros`, `ones_like` and their kin are recorded as. It takes no memory."""
    return torch.full((), number, dtype=dtype, device=device).expand(tuple(shape))


def in_order(outputs: Iterable[T], inputs: Callable[[T], Iterable[T]]) -> list[T]:
    """All that `outputs` depend on, each after its inputs."""
    order: list[T] = []
    seen: set[T] = set()
    stack = [(item, False) for item in outputs]
    while stack:
        item, ready = stack.pop()
        if ready:
            order.append(item)
        elif item not in seen:
            seen.add(item)
            stack.append((item, True))
            stack.extend((source, False) for source in inputs(item))
    return order


def ancestors(*outputs: Node) -> list[Node]:
    """The nodes and all that they depend on, each after its inputs."""
    return in_order(outputs, lambda node: node.inputs)

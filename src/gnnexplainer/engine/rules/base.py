"""What a rule is: given a node and the axis of its rows, it builds those rows from its inputs'."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from gnnexplainer.engine.program import Read
from gnnexplainer.engine.tape import Node

if TYPE_CHECKING:
    from gnnexplainer.engine.lower import Lowering

Rule = Callable[["Lowering", Node, int], Read]

# A reshape may join or part at most this many rows, such as the heads of an attention layer.
MOST_PARTS = 64


class Unsliceable(Exception):
    """A row of the output cannot be computed apart from the others."""

    def __init__(self, node: Node, why: str = "mixes all rows") -> None:
        super().__init__(f"`{node.name}` {why}")

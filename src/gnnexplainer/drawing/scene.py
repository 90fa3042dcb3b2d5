"""The part of an explanation that fits in a picture: the subgraph, and a sample of its surroundings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnexplainer.drawing import molecules
from gnnexplainer.drawing.placement import place
from gnnexplainer.explanation import Explanation
from gnnexplainer.layout import NODE, Layout

if TYPE_CHECKING:
    from gnnexplainer.motifs import Prototype

SURROUNDINGS = 24  # edges drawn around the subgraph, by default
MOST_KEPT = 60  # edges drawn of the subgraph itself
WHOLE_GRAPH = 120  # an explained graph of up to this many edges and nodes is drawn whole
FAN = 4  # edges that one node adds to the surroundings, so that a hub leaves room for the rest
HUB = 10  # a node of the subgraph with this many edges left out says so
VOTERS = 20  # the members that are asked for the elements of a prototype's atoms


@dataclass(frozen=True)
class Scene:
    """A small graph that is ready to paint: n nodes numbered from 0, and m edges sorted by rank."""

    names: Sequence[str]  # [n]
    kinds: np.ndarray  # [n]: indices into `kind_names`
    kind_names: Sequence[str]  # empty if there is nothing to tell apart
    positions: np.ndarray  # [n, 2]
    hidden: np.ndarray  # [n]: at least this many of a hub's edges are left out; 0 for other nodes
    anchors: Sequence[int]  # the target's nodes
    ends: np.ndarray  # [2, m]; an undirected edge stands once
    scores: np.ndarray  # [m]
    ranks: np.ndarray  # [m]
    size: int  # the subgraph is the edges with ranks < size
    directed: np.ndarray  # [m] bool
    against: np.ndarray  # [m] bool: the edge speaks against the label
    relations: Sequence[str]  # [m]: a name where the ends' types do not tell the relation, else ""
    molecule: Any = None  # an RDKit molecule whose atoms are the nodes

    @property
    def kept(self) -> np.ndarray:
        """[m] bool: the edges of the subgraph."""
        return self.ranks < self.size

    @property
    def inside(self) -> np.ndarray:
        """[n] bool: the target and the nodes of the subgraph."""
        return np.isin(np.arange(len(self.names)), [*self.anchors, *self.ends[:, self.kept].ravel()])

    @property
    def spacing(self) -> float:
        """1 where the subgraph's nodes have room, and less as they crowd: marks shrink by it."""
        points = self.positions[self.inside]
        if len(points) < 2:
            return 1.0
        gaps = np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1]
        return float(np.clip(np.median(gaps) / 0.75, 0.1, 1))


def scenes(found: Sequence[Explanation], surroundings: int = SURROUNDINGS, reach: int = 0) -> list[Scene]:
    """Scenes for explanations of one target, with the same nodes in the same places.

    Each holds all the subgraphs, the first `reach` ranks, and about `surroundings` further edges.
    """
    if surroundings < 0:
        raise ValueError(f"surroundings is a number of edges and cannot be {surroundings}; 0 draws none.")
    first = found[0]
    count = sum(first.layout.node_counts.values())
    molecule = _molecule(first)
    small = first.task == "graph" and max(count, first.ranks.max(initial=0) + 1) <= WHOLE_GRAPH
    if whole := molecule is not None or (small and surroundings > 0):
        shown = [np.ones(len(e.edges), dtype=bool) for e in found]
    else:
        shares = [surroundings] + [0] * (len(found) - 1)
        chosen = np.concatenate(
            [e.edges[_choose(e, share, reach)] for e, share in zip(found, shares, strict=True)]
        )
        shown = [np.isin(e.edges, chosen) for e in found]

    ends = np.concatenate([e.ends[:, mask] for e, mask in zip(found, shown, strict=True)], axis=1)
    nodes = (
        np.arange(count) if whole else np.unique(np.array([*first.anchors, *ends.ravel()], dtype=np.int64))
    )
    kept = np.concatenate(
        [(e.ranks[mask] < max(e.size, reach)) | whole for e, mask in zip(found, shown, strict=True)]
    )
    positions = (
        molecules.positions(molecule) if molecule else place(len(nodes), nodes.searchsorted(ends), kept)
    )
    return [_scene(e, mask, nodes, positions, molecule) for e, mask in zip(found, shown, strict=True)]


def prototype_scene(p: "Prototype") -> Scene:
    """A prototype's scene, in which an edge's score is its support."""
    edges, types = p.edges[:MOST_KEPT], list(p.layout.node_counts)
    ends = np.array([edge.ends for edge in edges], dtype=np.int64).reshape(-1, 2).T
    numbers = np.arange(len(p.nodes))
    if len(edges) < len(p.edges):
        numbers = np.union1d(ends, numbers[[node.target for node in p.nodes]])
    nodes, ends = [p.nodes[number] for number in numbers], numbers.searchsorted(ends)
    names = ["" if node.name == node.type else node.name for node in nodes]
    elements = _elements(p)
    return Scene(
        names=[
            name and elements.get(number, name) for number, name in zip(numbers.tolist(), names, strict=True)
        ],
        kinds=np.array([types.index(node.type) for node in nodes], dtype=np.int64),
        kind_names=types if p.layout.hetero else [],
        positions=place(len(nodes), ends, np.ones(len(edges), dtype=bool)),
        hidden=np.zeros(len(nodes), dtype=np.int64),
        anchors=[number for number, node in enumerate(nodes) if node.target],
        ends=ends,
        scores=np.array([edge.support for edge in edges]),
        ranks=np.arange(len(edges)),
        size=len(p.edges),
        directed=np.array([edge.directed for edge in edges], dtype=bool),
        against=np.zeros(len(edges), dtype=bool),
        relations=_relation_labels(p.layout, [edge.relation for edge in edges]),
    )


def _elements(p: "Prototype") -> dict[int, str]:
    """The symbol for each node on which the closest members, if they are molecules, have one element."""
    seen = defaultdict(set)
    for e, mapping in zip(p.members[:VOTERS], p.mappings, strict=False):
        if molecule := _molecule(e):
            for atom, node in mapping.items():
                seen[node].add(molecule.GetAtomWithIdx(int(atom)).GetSymbol())
    return {node: symbols.pop() for node, symbols in seen.items() if len(symbols) == 1}


def _molecule(e: Explanation) -> Any:
    layout = e.layout
    if not layout.smiles or layout.hetero:
        return None
    return molecules.parse(layout.smiles, layout.node_counts[NODE], e.ends)


def _relation_labels(layout: Layout, relations: Sequence[tuple[str, str, str]]) -> list[str]:
    """Each relation's name if another one joins the same node types, else ""."""
    joining = Counter((source, destination) for source, _, destination in layout.edge_counts)
    return [name if joining[source, destination] > 1 else "" for source, name, destination in relations]


def _categories(e: Explanation, nodes: np.ndarray) -> list[str]:
    """For an explained graph whose nodes have no names but named one-hot features, such as "N": those."""
    layout = e.layout
    if e.task != "graph" or layout.hetero or layout.node_names or not (layout.x and layout.feature_names):
        return []
    rows = layout.features(NODE, nodes)
    one_hot = rows.shape[1] > 1 and np.array_equal(rows, np.arange(rows.shape[1]) == rows.argmax(1)[:, None])
    return [layout.feature_name(NODE, column) for column in rows.argmax(1).tolist()] if one_hot else []


def _choose(e: Explanation, budget: int, reach: int) -> np.ndarray:
    """[m] bool: the best edges, then outwards from them a few of each node's best, breadth first."""
    units = np.unique(e.ranks, return_index=True)[1]
    source, destination = e.ends[:, units]
    taken = e.ranks[units] < min(max(e.size, reach), MOST_KEPT)
    if e.size > MOST_KEPT:
        budget = 0
    queue = list(dict.fromkeys([*e.anchors, *e.ends[:, units[taken]].T.ravel().tolist()]))
    if not queue and len(units) and budget:  # a graph explained by no edge
        queue = [int(source[0])]

    # An edge between two nodes of the subgraph comes first: a reader would take it to be absent.
    within = np.flatnonzero(np.isin(source, queue) & np.isin(destination, queue) & ~taken)[:budget]
    taken[within] = True
    budget -= len(within)
    fan = len(units) if np.count_nonzero(~taken) <= budget else min(FAN, max(1, budget // max(1, len(queue))))
    for node in queue:  # It grows as we go.
        if budget == 0:
            break
        added = np.flatnonzero(((source == node) | (destination == node)) & ~taken)[: min(fan, budget)]
        taken[added] = True
        budget -= len(added)
        queue += [
            other for other in dict.fromkeys(e.ends[:, units[added]].ravel().tolist()) if other not in queue
        ]
    return np.isin(e.ranks, e.ranks[units[taken]])


def _scene(
    e: Explanation, shown: np.ndarray, nodes: np.ndarray, positions: np.ndarray, molecule: Any
) -> Scene:
    layout = e.layout
    units, directed = e.units(shown)
    left_out = e.ends[:, ~shown][:, np.unique(e.ranks[~shown], return_index=True)[1]].ravel()
    hidden = np.bincount(nodes.searchsorted(left_out[np.isin(left_out, nodes)]), minlength=len(nodes))
    return Scene(
        names=_categories(e, nodes) or [layout.node_name(node) for node in nodes.tolist()],
        kinds=np.searchsorted(list(layout.node_starts.values()), nodes, "right") - 1,
        kind_names=list(layout.node_counts) if layout.hetero else [],
        positions=positions,
        hidden=np.where(hidden >= HUB, hidden, 0),
        anchors=nodes.searchsorted(e.anchors).tolist(),
        ends=nodes.searchsorted(e.ends[:, units]),
        scores=e.scores[units],
        ranks=e.ranks[units],
        size=e.size,
        directed=directed,
        against=np.zeros(len(units), dtype=bool) if e.effects is None else e.effects[units] < 0,
        relations=_relation_labels(layout, [layout.edge(edge)[0] for edge in e.edges[units].tolist()]),
        molecule=molecule,
    )

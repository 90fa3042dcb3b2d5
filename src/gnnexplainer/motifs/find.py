"""From many explanations to the prototypes of each class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral

import numpy as np

from gnnexplainer.explanation import Explanation
from gnnexplainer.motifs.corpus import Columns, Corpus, Member
from gnnexplainer.motifs.group import Group
from gnnexplainer.motifs.grouping import grouped, middle
from gnnexplainer.motifs.prototype import Prototypes
from gnnexplainer.motifs.summary import describe

MAX_EDGES = 64  # of a larger explanation, the best edges stand for it


def prototypes(
    explanations: Iterable[Explanation],
    *,
    limit: int = 5,
    single: bool = False,
    reference: Explanation | Iterable[Explanation] | None = None,
    categories: Columns = None,
) -> Prototypes:
    """The subgraphs that each class's explanations have in common, the most common first.

    The result depends neither on how nodes are numbered nor on the order of the explanations, and
    needs no model. Of an explanation with more than 64 edges, the best 64 are compared.

    Args:
        explanations: From `explain` or `load`, all of one task and one model.
        limit: The most prototypes for one class. Explanations that are near none are left out,
            so a class's coverages can add up to less than 1.
        single: Return the paper's one prototype for each class: the element-wise median of all its
            explanations, aligned to the reference.
        reference: One of the explanations, or one for each of several classes, to start from. By
            default it is the member whose embedding is nearest to the mean.
        categories: The feature columns in which matched nodes must agree, by node type if there
            are types. By default they are detected, as an atom's element is; `[]` matches any nodes.

    Example:
        >>> for p in gx.prototypes(gx.explain(model, dataset, graphs=range(500))):
        ...     print(p.label, p.coverage, p.to_networkx().edges)
    """
    if not isinstance(limit, Integral) or limit < 1:
        raise ValueError(f"limit is the most prototypes for a class, a whole number from 1, not {limit!r}.")
    items = _checked(explanations)
    corpus = Corpus(items, categories, MAX_EDGES)
    named = _references(reference, corpus.members)
    classes = defaultdict(list)
    for member in sorted(corpus.members, key=lambda member: member.explanation.label):
        classes[int(member.explanation.label)].append(member)

    found = Prototypes()
    for label, members in classes.items():
        start = named.get(label)
        groups = [_whole(corpus, members, start)] if single else _groups(corpus, members, limit, start)
        found += [describe(group, classes) for group in groups]
    return found


def _whole(corpus: Corpus, members: Sequence[Member], named: Member | None) -> Group:
    reference = named or _central(members)
    centre = middle(Counter(member.shape for member in members), reference.shape)
    return Group(corpus, members, reference, centre)


def _groups(corpus: Corpus, members: Sequence[Member], limit: int, named: Member | None) -> Iterator[Group]:
    counts = Counter(member.shape for member in members)
    for centre, shapes in grouped(counts, limit, named.shape if named else None).items():
        inside = set(shapes)
        own = [member for member in members if member.shape in inside]
        yield Group(corpus, own, named if named and named in own else _central(own), centre)


def _central(members: Sequence[Member]) -> Member:
    """The member whose embedding is nearest to the mean; one with edges, if any has."""
    embeddings = np.nan_to_num(
        np.array([member.explanation.embedding for member in members], dtype=np.float64)
    )
    apart = np.linalg.norm(embeddings - embeddings.mean(0), axis=1)
    if any(with_edges := [bool(member.shape.edges) for member in members]):
        apart = np.where(with_edges, apart, np.inf)
    # Renumbering a graph changes the last digits of its embeddings, which must not decide.
    rounding = 1e-4 * np.abs(embeddings).max(initial=0)
    return members[int(np.argmax(apart <= apart.min() + rounding))]


def _checked(explanations: Iterable[Explanation]) -> list[Explanation]:
    items = _listed(explanations, "prototypes takes the result of explain or load")
    if not items:
        raise ValueError("There are no explanations to find prototypes in: explain some targets first.")
    if len(tasks := {item.task for item in items}) > 1:
        raise ValueError(f"The explanations mix tasks ({', '.join(sorted(tasks))}). Pass those of one task.")
    if len({(item.output, item.embedding.shape, item.layout.hetero) for item in items}) > 1:
        raise ValueError("The explanations come from different models. Pass those of one model.")
    return items


def _references(
    reference: Explanation | Iterable[Explanation] | None, members: Sequence[Member]
) -> dict[int, Member]:
    """The members that the user names, by class."""
    by_explanation = {member.explanation: member for member in members}
    named: dict[int, Member] = {}
    for chosen in _listed(
        [] if reference is None else reference, "reference is an explanation, as in found[3]"
    ):
        if chosen not in by_explanation:
            raise ValueError(f"The reference, {chosen.title}, must be one of the explanations passed.")
        if chosen.label in named:
            raise ValueError(f"Class {chosen.layout.class_name(chosen.label)} has two references. Name one.")
        named[chosen.label] = by_explanation[chosen]
    return named


def _listed(value: Explanation | Iterable[Explanation], expected: str) -> list[Explanation]:
    items = list(value) if isinstance(value, Iterable) else [value]
    for item in items:
        if not isinstance(item, Explanation):
            raise TypeError(f"{expected}, not {type(item).__name__}.")
    return items

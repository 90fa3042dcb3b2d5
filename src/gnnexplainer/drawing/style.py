"""The colours, shapes and captions that plots and the report share.

Scores run from light to dark, so that they read in grey too. Types and methods take Okabe and Ito's
colours for colour-blind readers, and always differ in shape as well.
"""

from typing import TYPE_CHECKING

from gnnexplainer.explanation import Explanation

if TYPE_CHECKING:
    from gnnexplainer.motifs import Prototype

SCORE_COLOURS = ("#c9cdd4", "#f0b050", "#c8430f")  # at 0, 0.5 and 1
COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#555555", "#d55e00", "#f0e442")
INK, MUTED = "#1c2330", "#646c7a"

# Matplotlib's marker and Cytoscape's shape. Their count is coprime to the colours', for 56 looks.
SHAPES = (
    ("o", "ellipse"),
    ("s", "rectangle"),
    ("^", "triangle"),
    ("D", "diamond"),
    ("p", "pentagon"),
    ("h", "hexagon"),
    ("*", "star"),
)


def shorten(text: str, length: int = 22) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    """Such as "1 edge" or "2,000 edges"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def value(e: Explanation, number: float) -> str:
    """A probability, or a regressor's value."""
    return f"{number:.3g}" if e.output == "regression" else f"{number:.2f}"


def headline(e: Explanation) -> str:
    """The target and what is explained of it."""
    what = f"{'output' if e.output == 'regression' else 'class'} {shorten(e.layout.class_name(e.label))}"
    return f"{e.task.capitalize()} {shorten(e.name, 32)}: {what} ({value(e, e.check.full)})"


def verdict(e: Explanation) -> str:
    """The check in one line."""
    kept, removed = value(e, e.check.kept), value(e, e.check.removed)
    holds = "holds" if e.check.ok else "does NOT hold"
    return f"{count(e.size, 'edge')}: alone {kept}, without {removed}; {holds}"


def occurrence(p: "Prototype") -> str:
    """A prototype's size, and the other class whose explanations hold it most often."""
    size = count(len(p.edges), "edge")
    others = {label: share for label, share in p.occurrence.items() if label != p.label}
    if not p.edges or not others:
        return size
    label = max(others, key=others.__getitem__)
    if not others[label]:
        return f"{size}; in no other class"
    return f"{size}; also in {others[label]:.0%} of class {shorten(p.layout.class_name(label))}"

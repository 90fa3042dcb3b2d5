"""Charts: the top features, and fidelity curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gnnexplainer.drawing import style
from gnnexplainer.explanation import Explanation
from gnnexplainer.metrics import FidelityCurves
from gnnexplainer.plots.canvas import LITERAL, caption, figure_of, legend, panels

PLUS = "Fidelity+: subgraph deleted (higher is better)"
MINUS = "Fidelity\N{MINUS SIGN}: subgraph alone (lower is better)"


def features(
    found: Explanation | Sequence[Explanation], ax: Axes | None = None, *, top: int = 10, edges: bool = False
) -> Figure:
    """Draw the top features by name, on a scale from 0 to 1.

    Args:
        found: One explanation, or several, whose scores are averaged.
        ax: The axes to draw on; by default those of a new figure.
        top: The most features to draw. Those that score 0 are left out.
        edges: Whether to draw the edge features in place of the node features.
    """
    items = [found] if isinstance(found, Explanation) else found
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    totals: dict[Any, Any] = defaultdict(float)
    owners = {}
    for e in items:
        for kind, scores in (e.edge_features if edges else e.node_features).items():
            totals[kind] += scores / len(items)
            owners[kind] = e
    what = "edge features" if edges else "node features"
    if not totals:
        raise ValueError(f"No {what} were scored. The graph must have some, and explain needs features=True.")
    best = [
        (owners[kind].feature_label(kind, column), scores[column])
        for kind, scores in totals.items()
        for column in np.argsort(-scores, kind="stable")[:top]
        if scores[column] > 0
    ]
    best = sorted(best, key=lambda pair: -pair[1])[:top]

    (ax,) = panels(ax, 1, 1, (4.2, 0.9 + 0.27 * max(len(best), 2)))
    bars = ax.barh(range(len(best)), [score for _, score in best], height=0.65, color=style.COLOURS[0])
    ax.bar_label(bars, fmt="%.2f", padding=3, fontsize=8, color=style.MUTED)
    ax.set_yticks(range(len(best)), [style.shorten(name, 32) for name, _ in best], **LITERAL)
    ax.set(xlim=(0, 1), ylim=(max(len(best), 2) - 0.5, -0.5))
    ax.set_xlabel("score" if len(items) == 1 else "mean score", fontsize=9)
    if not best:
        ax.text(0.5, 0.5, "no feature matters", ha="center", color=style.MUTED, transform=ax.transAxes)
    subject = style.headline(items[0]) if len(items) == 1 else style.count(len(items), "explanation")
    caption(ax, f"Top {what}", subject)
    _quieten(ax)
    ax.tick_params(axis="y", length=0)
    return figure_of(ax)


def fidelity(curves: FidelityCurves | Mapping[str, FidelityCurves], ax: Any = None) -> Figure:
    """Draw mean Fidelity+ and Fidelity- over the subgraph's size, with a band of one standard error.

    Args:
        curves: What `metrics.fidelity_curves` returns, or a dict of those by name.
        ax: One axes for both curves, or a pair with one for each. A new figure has a pair for a dict.
    """
    named = curves if isinstance(curves, Mapping) else {"": curves}
    if not named or not all(isinstance(each, FidelityCurves) for each in named.values()):
        raise TypeError("Pass the result of gx.metrics.fidelity_curves(explainer, found), or a dict of them.")
    count = 1 + isinstance(curves, Mapping) if ax is None else min(np.size(ax), 2)
    axes = panels(ax, count, 2, (4.2, 3.0))
    entries = []
    for number, (name, each) in enumerate(named.items()):
        colour, marker = (
            style.COLOURS[number % len(style.COLOURS)],
            style.SHAPES[number % len(style.SHAPES)][0],
        )
        order = np.argsort(each.sizes)
        for panel, values, line in ((axes[-1], each.minus, "--"), (axes[0], each.plus, "-")):
            mean, error = values.mean(0)[order], values.std(0)[order] / np.sqrt(max(len(values) - 1, 1))
            panel.fill_between(each.sizes[order], mean - error, mean + error, color=colour, alpha=0.15, lw=0)
            (drawn,) = panel.plot(each.sizes[order], mean, line, color=colour, marker=marker, markersize=4)
        entries += [(drawn, str(name))] if isinstance(curves, Mapping) else []
    for panel in axes:
        panel.set_xlabel("edges in the subgraph", fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.update_datalim([(0, 0)], updatex=False)
        panel.autoscale_view()
        _quieten(panel)
    axes[0].set_ylabel("effect on the prediction", fontsize=9)
    if count == 2:
        caption(axes[0], PLUS)
        caption(axes[1], MINUS)
    else:
        entries += [
            (Line2D([], [], color=style.INK, ls=line), name) for line, name in (("-", PLUS), ("--", MINUS))
        ]
    legend(axes[-1], entries)
    return figure_of(axes[0])


def _quieten(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(style.MUTED)
    ax.tick_params(labelsize=9, color=style.MUTED)

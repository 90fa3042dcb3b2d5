"""How results show themselves in Jupyter: their printed form above a picture."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from gnnexplainer.explanation import Explanation, Explanations
from gnnexplainer.plots import graphs
from gnnexplainer.plots.canvas import subplots

if TYPE_CHECKING:
    from gnnexplainer.motifs import Prototype

SHOWN = 3  # as many explanations as the printed form lists
SHOWN_PROTOTYPES = 12


def explanation(e: Explanation) -> str:
    """HTML for one explanation."""
    return _html(repr(e), [e], graphs.ALONE, graphs.grid)


def explanations(found: Explanations) -> str:
    """HTML for the summary and the first few explanations."""
    return _html(repr(found), found[:SHOWN], graphs.PANEL, graphs.grid)


def prototypes(found: Sequence["Prototype"]) -> str:
    """HTML for the first few prototypes."""
    return _html("\n".join(map(repr, found)), found[:SHOWN_PROTOTYPES], graphs.SMALL, graphs.prototypes)


def _html(text: str, items: Sequence[Any], size: tuple[float, float], draw: Callable[..., Figure]) -> str:
    html = f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'  # Notebooks typeset no "$x$" in <pre>.
    if not items:
        return html
    figure, picture = Figure(), BytesIO()  # Not pyplot's, which the notebook would show a second time.
    draw(items, subplots(figure, len(items), SHOWN, size)).savefig(picture, format="png", dpi=140)
    source = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
    return f'{html}<img alt="The subgraph" width="{figure.get_figwidth() * 90:.0f}" src="{source}">'

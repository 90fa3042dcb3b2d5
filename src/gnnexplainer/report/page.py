"""The page: its template, style, scripts and content in one file."""

import json
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template

from gnnexplainer import motifs
from gnnexplainer.explanation import Explanations
from gnnexplainer.report.content import content
from gnnexplainer.storage import StrPath, replacing

MOST_TARGETS = 20_000


def write_report(
    found: Explanations, path: StrPath, prototypes: Sequence[motifs.Prototype] | None = None
) -> None:
    """See `Explanations.report`."""
    if len(found) > MOST_TARGETS:
        raise ValueError(
            f"A report holds at most {MOST_TARGETS:,} targets, not {len(found):,}. "
            f"Report on a part, such as found[:{MOST_TARGETS}]; the tables and the saved file can hold all."
        )
    with replacing(path) as file:
        if prototypes is None:
            prototypes = motifs.prototypes(found) if found else []
        data = json.dumps(content(found, prototypes), separators=(",", ":"), allow_nan=False)
        script = "\n".join(_asset(name) for name in ("cytoscape.min.js", "graph.js", "report.js"))
        page = Template(_asset("report.html")).substitute(
            style=_asset("report.css"),
            licence=_asset("cytoscape.LICENSE.txt"),
            data=data.replace("<", "\\u003c"),  # No name can end its <script> element.
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),  # No other script may run.
        )
        file.write(page.encode())


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")

"""The whole path on a generated graph: train, explain, find prototypes, draw and save."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np

import gnnexplainer as gx
from gnnexplainer import datasets, models

PICTURE, PROTOTYPES, REPORT, SAVED = "explanations.png", "prototypes.png", "report.html", "explanations.gx"


def demo(out: Path, *, seed: int = 0, show: Callable[[str], None] = print) -> None:
    """Explains every house node of BA-Shapes, shows a summary line by line, and writes files into `out`."""
    out.mkdir(parents=True, exist_ok=True)
    data = datasets.ba_shapes(seed=seed)
    houses = (data.y > 0).nonzero()[:, 0].tolist()
    show(f"BA-Shapes: {data.num_nodes} nodes, {len(houses)} of them in five-node houses.")

    model = models.train("paper", data, seed=seed)
    show(f"Trained the authors' model: {models.accuracy(model, data):.0%} test accuracy.")

    # As in the paper, a subgraph may have as many edges as the motif. The features are constant.
    explain, start = gx.explain, perf_counter()
    found = explain(model, data, nodes=houses, size=6, features=False, seed=seed)
    show(f"Explained {len(found)} house nodes in {perf_counter() - start:.1f} s.")
    planted = data.edge_truth[np.concatenate([e.subgraph for e in found])].double().mean()
    show(
        f"The subgraphs have {np.mean([e.size for e in found]):.1f} edges on average, {planted:.0%} in "
        f"houses. Alone, they keep {sum(e.check.ok for e in found)} of the {len(found)} predictions."
    )
    show(f"\n{found[0]}\n")
    found.save(out / SAVED)
    # Houses have five nodes, so a stride of 51 shows every place in one.
    gx.plots.grid(found[::51]).savefig(out / PICTURE)

    prototypes = gx.prototypes(found, limit=2)
    gx.plots.prototypes(prototypes, columns=3).savefig(out / PROTOTYPES)
    found.report(out / REPORT, prototypes=prototypes)
    show(f"Wrote {PICTURE}, {PROTOTYPES}, {REPORT} and {SAVED} to {out}.\n")
    show("What each class has in common (the model may need only part of a house):")
    for prototype in prototypes:
        show(f"  {prototype.title}, edges: {len(prototype.edges)}")

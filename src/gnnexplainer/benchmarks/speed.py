"""Time per explanation, against PyG's best case in the same run."""

from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean, median
from typing import Any

import torch

from gnnexplainer.benchmarks import peer
from gnnexplainer.benchmarks.limit import Rates, count_work, seconds
from gnnexplainer.benchmarks.results import Cell, row_of
from gnnexplainer.benchmarks.settings import Settings
from gnnexplainer.benchmarks.workloads import ROWS, Workload, evenly, selected

SAMPLE = 20  # the targets on which single calls are timed
PYG_STEPS = 100
SPEED = "Speed: milliseconds per explanation"
ALONE = "One target alone: milliseconds per call"
LIMIT = "Distance from the machine's limit, per explanation"


def speed(settings: Settings) -> Iterator[Cell]:
    """The speed table, one target alone, and each row's distance from the machine's limit."""
    rates, ratios = Rates.measure(settings.device), []
    yield from row_of(
        LIMIT, "This machine, per second", {"MFLOP": rates.flops / 1e6, "MB": rates.bytes / 1e6}
    )
    for row, work in selected(settings):
        sample = evenly(work.targets, max(SAMPLE // settings.every, 1))
        whole, cropped = _pyg(work, sample, settings.device)
        best = min(time for time in (whole, cropped) if time is not None)
        ours = _together(work, settings.device)
        figures = {"Targets": len(work.targets), "PyG, whole": whole, "PyG, cropped": cropped, "Ours": ours}
        yield from row_of(SPEED, row.name, figures | {"Ratio": best / ours})
        ratios += [best / ours] * row.core
        if row.alone:
            yield from _alone(row.name, work, sample, best, settings.device)
        yield from _distance(row.name, work, ours, rates)
    if len(ratios) == sum(row.core for row in ROWS):
        yield Cell(
            SPEED, f"Geometric mean of the first {len(ratios)} rows", "Ratio", [geometric_mean(ratios)]
        )


def _together(work: Workload, device: str) -> float:
    """Milliseconds per target in one call for all: the median of three calls."""
    return median(_each(work.explain, [work.targets], device) for _ in range(3)) / len(work.targets)


def _alone(name: str, work: Workload, sample: Sequence[Any], pyg: float, device: str) -> Iterator[Cell]:
    """A call for each target: of `explain`, and of one `Explainer` of PyG's with our algorithm in it."""
    from gnnexplainer.pyg import GNNExplainer

    ours = _each(work.explain, [[target] for target in sample], device)
    explainer = peer.explainer(work.model, work.task, features=work.features, algorithm=GNNExplainer())
    calls = [peer.whole(work.data, work.task, target) for target in sample]
    calls[0].explain(explainer)
    drop_in = _each(lambda call: call.explain(explainer), calls, device)
    figures = {"PyG's best": pyg, "gx.explain": ours, "Ratio": pyg / ours}
    yield from row_of(ALONE, name, figures | {"Drop-in": drop_in, "Drop-in's ratio": pyg / drop_in})


def _distance(name: str, work: Workload, ours: float, rates: Rates) -> Iterator[Cell]:
    done, count = count_work(lambda: work.explain(work.targets), rates), len(work.targets)
    floor = 1000 * done.seconds / count
    figures = {"MFLOP": done.flops / 1e6 / count, "MB": done.bytes / 1e6 / count, "Limit, ms": floor}
    yield from row_of(LIMIT, name, figures | {"Ours, ms": ours, "Times the limit": ours / floor})


def _pyg(work: Workload, sample: Sequence[Any], device: str) -> tuple[float | None, float | None]:
    """PyG's milliseconds per target on the whole graph and on a cropped one. Cropping is not counted."""
    explainer = peer.explainer(work.model, work.task, features=work.features)

    def timed(calls: Sequence[peer.Call]) -> float:
        calls[0].explain(explainer)
        return _each(lambda call: call.explain(explainer), calls, device)

    wholes = [peer.whole(work.data, work.task, target) for target in sample]
    if work.hops is None:
        return timed(wholes), None
    crops = [peer.cropped(work.data, work.task, target, work.hops) for target in sample]
    torch.testing.assert_close(
        crops[0].output(work.model), wholes[0].output(work.model), atol=1e-3, rtol=1e-3
    )
    cropped = timed(crops)
    # The whole graph costs the same for any target. It is skipped if its forward passes alone take longer.
    forwards = PYG_STEPS * min(
        _each(lambda call: call.output(work.model), wholes[:1], device) for _ in range(3)
    )
    return (timed(evenly(wholes, 3)) if forwards < cropped else None), cropped


def _each(function: Callable[[Any], Any], inputs: Sequence[Any], device: str) -> float:
    """The mean milliseconds of a call."""
    return 1000 * seconds(lambda: [function(each) for each in inputs], device) / len(inputs)

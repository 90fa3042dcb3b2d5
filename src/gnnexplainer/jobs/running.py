"""Takes a job from its first target to its last."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import cache
from time import monotonic
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from gnnexplainer.explanation import Explanation, Explanations
from gnnexplainer.inputs.stores import describe
from gnnexplainer.jobs.checkpoint import Checkpoint
from gnnexplainer.jobs.job import Job, Solver
from gnnexplainer.layout import Layout
from gnnexplainer.planning import Planner
from gnnexplainer.storage import StrPath

PROGRESS_DELAY = 2.0  # seconds before a progress bar appears
# Results are saved, or sent back by a worker, after this share of the time so far, within these seconds.
TURN_SHARE, SHORTEST_TURN, LONGEST_TURN = 0.05, 0.5, 20.0

# Each is the position of a target, and the explanations from there on.
Turns = Generator[tuple[int, list[Explanation]], None, None]


def run(
    job: Job, planner: Planner, progress: bool | None, folder: StrPath | None, client: Any
) -> Explanations:
    """All of a job's explanations, in order."""
    began, count = monotonic(), len(job.targets)
    adopt = _adopter(job, planner)
    checkpoint = None if folder is None else Checkpoint(folder, job, planner)
    found: dict[int, Explanation] = {}
    for start, part in checkpoint.load() if checkpoint else ():
        found.update(enumerate(adopt(start, part), start))

    def seconds() -> float:
        if checkpoint is None and client is None:
            return 0.0
        return min(max(TURN_SHARE * (monotonic() - began), SHORTEST_TURN), LONGEST_TURN)

    wanted = np.ones(count, dtype=bool)
    wanted[list(found)] = False
    if client is None:
        turns = _solve_here(Solver(job, planner), job.spans(wanted), seconds)
    else:
        turns = _solve_there(client, job, job.spans(wanted), seconds)
    bar = progress_bar(progress, count, job.targets.task, len(found))
    with bar, closing(turns):
        for start, part in turns:
            part = part if client is None else adopt(start, part)
            if checkpoint:
                checkpoint.save(start, part)
            found.update(enumerate(part, start))
            bar.update(len(part))
    return Explanations(found[position] for position in range(count))


def progress_bar(progress: bool | None, total: int, unit: str, done: int = 0) -> tqdm:
    """Shown at once or never; with None, on a terminal once the work has taken a while."""
    hidden, delay = None if progress is None else not progress, 0 if progress else PROGRESS_DELAY
    return tqdm(total=total, initial=done, unit=unit, delay=delay, disable=hidden)


def _solve_here(solver: Solver, spans: list[range], seconds: Callable[[], float]) -> Turns:
    for span in spans:
        while span:
            part = solver.turn(span, seconds())
            yield span.start, part
            span = span[len(part) :]


def _solve_there(client: Any, job: Job, spans: list[range], seconds: Callable[[], float]) -> Turns:
    if not hasattr(client, "register_plugin"):
        raise TypeError(
            f"client= needs a Dask client, not {client!r}: pass distributed.Client(address). "
            'Dask comes with: pip install "gnnexplainer[cluster]".'
        )
    from gnnexplainer.jobs.cluster import solve_on  # Dask is optional.

    return solve_on(client, job, spans, seconds)


def _adopter(job: Job, planner: Planner) -> Callable[[int, list[Explanation]], list[Explanation]]:
    """Gives explanations from a file or a worker the caller's own graph, as if they had been made here."""
    targets = job.targets
    caller = cache(job.setup.caller)

    @cache
    def layout(graph: int | None) -> Layout:
        return describe(caller().prepare(job.setup.data if graph is None else planner.collection.load(graph)))

    def adopt(start: int, part: list[Explanation]) -> list[Explanation]:
        return [
            replace(e, target=target, layout=layout(target if targets.task == "graph" else None))
            for e, target in zip(part, targets.public[start : start + len(part)], strict=True)
        ]

    return adopt

"""Spreads a job over the workers of a Dask cluster, one turn on each at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Client, Future, WorkerPlugin, as_completed, get_worker

from gnnexplainer.explanation import Explanation
from gnnexplainer.jobs.job import ONE_AT_A_TIME, Job, Solver
from gnnexplainer.jobs.packing import pack, unpack
from gnnexplainer.layout import Layout

PARCEL_BYTES = 256 << 20  # one message of Dask's holds less than 2 GB
_NO_LAYOUT = Layout({}, {})


class _Parcel(WorkerPlugin):
    """A piece of a packed job. The scheduler hands a plugin to each worker once, also to a latecomer."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.solver: Solver | None = None  # the first parcel keeps it


def solve_on(
    client: Client, job: Job, spans: list[range], seconds: Callable[[], float]
) -> Generator[tuple[int, list[Explanation]], None, None]:
    """Each turn's first position and explanations, which lack their layouts, as they arrive."""
    if not spans:
        return
    waiting = deque(spans)
    running: dict[Future, tuple[range, str | None]] = {}
    finished = as_completed(loop=client.loop)

    def submit(span: range, worker: str | None) -> None:
        # If that worker dies, the scheduler moves the turn to another.
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future = client.submit(_turn, parcels, span, seconds(), key=f"explain-{uuid4().hex}", **place)
        running[future] = span, worker
        finished.add(future)

    with _delivered(client, job) as parcels:
        try:
            while waiting or running:
                workers, busy = client.nthreads(), {worker for _, worker in running.values()}
                for worker in [worker for worker in workers if worker not in busy][: len(waiting)]:
                    submit(waiting.popleft(), worker)
                if not running:  # it waits for the first worker
                    submit(waiting.popleft(), None)
                future = next(finished)
                span, _ = running.pop(future)
                worker, part = future.result()
                if rest := span[len(part) :]:
                    # The same worker goes on, and idle ones each take at least a turn's worth off the end.
                    idle = len(workers) - len(running) - len(waiting)
                    size = max(-(-len(rest) // max(idle, 1)), len(part))
                    submit(rest[:size], worker)
                    waiting.extend(rest[start : start + size] for start in range(size, len(rest), size))
                yield span.start, part
        finally:
            for future in running:
                future.release()


@contextmanager
def _delivered(client: Client, job: Job) -> Iterator[list[str]]:
    """The names of the job's parcels, while every worker has them."""
    packed = pack(job)
    orphans = client.run_on_scheduler(  # what killed clients have left
        lambda dask_scheduler: [
            name
            for name in dask_scheduler.worker_plugins
            if name.startswith("gnnexplainer/") and name.split("/", 2)[2] not in dask_scheduler.clients
        ]
    )
    for name in orphans:
        _withdraw(client, name)
    names: list[str] = []
    try:
        while content := packed.read(PARCEL_BYTES):
            names.append(f"gnnexplainer/{uuid4().hex}/{client.id}")
            send = partial(client.register_plugin, _Parcel(content), name=names[-1])
            try:
                send()
            except OSError:  # a worker died meanwhile, and the others may not have it yet
                send()
        packed.close()
        yield names
    finally:
        for name in names if client.status == "running" else ():
            _withdraw(client, name)


def _withdraw(client: Client, name: str) -> None:
    # A worker that dies meanwhile, or another client that was quicker, must not cost the results.
    with suppress(OSError, ValueError, KeyError):
        client.unregister_worker_plugin(name)


def _turn(names: list[str], span: range, seconds: float) -> tuple[str, list[Explanation]]:
    """Runs on a worker, and returns its address too."""
    worker = get_worker()
    parcels: list[Any] = [worker.plugins[name] for name in names]
    with ONE_AT_A_TIME:
        if parcels[0].solver is None:
            job = unpack(b"".join(parcel.content for parcel in parcels))
            parcels[0].solver = Solver(job, job.setup.planner())
            for parcel in parcels:
                parcel.content = b""
    return worker.address, [replace(e, layout=_NO_LAYOUT) for e in parcels[0].solver.turn(span, seconds)]

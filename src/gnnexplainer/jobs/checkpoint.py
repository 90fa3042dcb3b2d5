"""A folder that keeps a job's finished work: `job.gx` says which job, and each part is saved explanations."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from gnnexplainer import __version__
from gnnexplainer.explanation import Explanation
from gnnexplainer.inputs.fingerprint import fingerprint
from gnnexplainer.jobs.job import Job
from gnnexplainer.planning import Planner
from gnnexplainer.storage import StrPath, load, read_archive, save, write_archive

KIND = "checkpoint"
VERSION = 1
MANIFEST = "job.gx"


class Checkpoint:
    """Refuses a folder that holds another job or other files. It deletes nothing."""

    def __init__(self, folder: StrPath, job: Job, planner: Planner) -> None:
        if not isinstance(folder, str | PathLike):
            raise TypeError(f'checkpoint= needs a folder, such as checkpoint="job", not {folder!r}.')
        self._folder = Path(folder).expanduser()
        self._manifest = self._folder / MANIFEST
        if self._folder.exists() and not self._manifest.exists() and not _is_empty(self._folder):
            raise ValueError(
                f"{folder} is not a checkpoint: it is a file or holds other files. Name a new folder."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._identity = _identity(job, planner)
        # Two jobs that start in one folder at the same moment still cannot mix their parts.
        self._prefix = f"part-{fingerprint([self._identity])[:8]}-"
        self._refuse_another_job()

    def load(self) -> Iterator[tuple[int, list[Explanation]]]:
        """Each finished part, after the position of its first target."""
        for path in sorted(self._folder.glob(f"{self._prefix}{'[0-9]' * 10}.gx")):
            try:
                yield int(path.stem.removeprefix(self._prefix)), list(load(path))
            except ValueError:
                warnings.warn(f"{path} is damaged, so its targets are explained again.", stacklevel=2)

    def save(self, start: int, part: list[Explanation]) -> None:
        """Adds a part. Only now is the folder claimed, so a call that fails at once can be corrected."""
        self._refuse_another_job()
        # On one large graph, every part would repeat the features of the same hubs.
        bare = {layout: replace(layout, x={}) for layout in {e.layout for e in part}}
        part = [replace(e, layout=bare[e.layout]) for e in part]
        try:
            if not self._manifest.exists():
                write_archive(self._manifest, KIND, VERSION, self._identity, {})
            save(part, self._folder / f"{self._prefix}{start:010}.gx")
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot save to the checkpoint {self._folder}: {error.strerror or error}. What was saved "
                "before is kept. Make room there or move the folder, and repeat the call to resume.",
            ) from error

    def _refuse_another_job(self) -> None:
        if not self._manifest.exists():
            return
        theirs, _ = read_archive(self._manifest, KIND, VERSION)
        differences = [
            name if name in ("model", "graph", "targets", "label") else f"{name} ({was!r}, now {now!r})"
            for name, now in self._identity.items()
            if (was := theirs.get(name)) != now
        ]
        if differences:
            raise ValueError(
                f"{self._folder} holds another job, which differs in: {', '.join(differences)}. "
                "Repeat the original call to resume it, or name another folder to start afresh."
            )


def _identity(job: Job, planner: Planner) -> dict[str, Any]:
    """What a result depends on, as JSON values."""
    setup, targets = job.setup, job.targets
    several = targets.task == "graph"
    graphs = map(planner.collection.load, range(len(planner.collection))) if several else [setup.data]
    return {
        "model": fingerprint([setup.model, setup.forward]),
        "graph": fingerprint(graphs),
        "targets": fingerprint([targets.task, targets.kind, targets.numbers]),
        "label": fingerprint([job.labels]),
        **asdict(job.options),
        "undirected": setup.undirected,
        "output": setup.output,
        "gnnexplainer's version": __version__,
    }


def _is_empty(folder: Path) -> bool:
    """Whether it is a folder with nothing but what a kill may leave of the first write."""
    return folder.is_dir() and all(path.match(f".{MANIFEST}.*.partial") for path in folder.iterdir())

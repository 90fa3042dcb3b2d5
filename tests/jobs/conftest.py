import pytest

from gnnexplainer.jobs import job
from tests.jobs.cases import SMALL


@pytest.fixture
def small(monkeypatch):
    for setting in SMALL:
        monkeypatch.setattr(*setting)


@pytest.fixture
def solved(monkeypatch):
    """The number of targets of each chunk that this process solves."""
    counts, solve = [], job.solve
    monkeypatch.setattr(
        job, "solve", lambda problem, *rest: counts.append(problem.slots.count) or solve(problem, *rest)
    )
    return counts

"""Runs one call of `explain`: here or on a cluster, with or without a checkpoint."""

from gnnexplainer.jobs.job import Job, Setup
from gnnexplainer.jobs.running import PROGRESS_DELAY, run

__all__ = ["PROGRESS_DELAY", "Job", "Setup", "run"]

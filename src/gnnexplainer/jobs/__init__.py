"""Runs one call of `explain`: here or on a cluster, with or without a checkpoint."""

from gnnexplainer.jobs.job import Job, Setup
from gnnexplainer.jobs.running import progress_bar, run

__all__ = ["Job", "Setup", "progress_bar", "run"]

"""The report: one interactive HTML page that works offline."""

from gnnexplainer.report.page import MOST_TARGETS, write_report

__all__ = ["MOST_TARGETS", "write_report"]

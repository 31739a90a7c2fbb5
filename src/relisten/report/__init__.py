"""Figures, and the page that holds them all."""

from relisten.errors import needs_extra

with needs_extra("report"):
    from relisten.report import figures
    from relisten.report.figure import Figure
    from relisten.report.page import Report, report

__all__ = ["Figure", "Report", "figures", "report"]

"""A run as a leaderboard and as a page."""

from judge3d.report.page import report_html

__all__ = ["report_html"]

"""Results as a page, and as tables, charts and a paragraph for a paper."""

from judge3d.report.contents import Contents
from judge3d.report.page import PAGE, is_report_file, report_file_names, report_files

__all__ = ["PAGE", "Contents", "is_report_file", "report_file_names", "report_files"]

"""Each metric describes itself, and the rest of the package goes by that description."""

import ast
from pathlib import Path

import pytest

import judge3d
from judge3d.core.registry import BUILT_IN_METRICS
from judge3d.metrics.base import Metric

PACKAGE = Path(judge3d.__file__).parent


@pytest.mark.parametrize("entry", BUILT_IN_METRICS.values(), ids=BUILT_IN_METRICS)
def test_a_metric_declares_its_name_its_columns_and_its_sentence(entry):
    metric = entry.load()
    assert metric.name == entry.name
    assert metric.columns
    assert isinstance(metric.version, int)
    assert metric.sentence or metric.describe.__func__ is not Metric.describe.__func__


def test_no_code_outside_the_metrics_tests_a_metrics_name():
    # In these folders, "criteria", "images" and "geometry" are keys of other people's file formats.
    readers = ("metrics", "assets", "judging", "answers")
    tests = []
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] in readers:
            continue
        for comparison in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(comparison, ast.Compare):
                constants = {node.value for node in ast.walk(comparison) if isinstance(node, ast.Constant)}
                tests += [f"{path.name}:{comparison.lineno}" for _ in constants & BUILT_IN_METRICS.keys()]
    assert tests == []

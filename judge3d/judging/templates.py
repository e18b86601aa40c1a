"""Rubrics' Jinja templates, filled in within limits on time, memory and length."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from judge3d.core.errors import RunError, brief
from judge3d.core.text import one_line
from judge3d.io.workers import Pool, WorkerLost

MAX_SOURCE_LENGTH = 100_000
MAX_QUESTION_LENGTH = 1_000_000
_SECONDS = 2.0
_START_SECONDS = 120.0
_MAX_MEMORY = 2**30
_BOUNDED_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Tuple, nodes.Getattr, nodes.Getitem),
    *(nodes.Slice, nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.Not, nodes.And, nodes.Or),
)
T = TypeVar("T")
_helpers = Pool()


def _quotable(value: object) -> str:
    """Text that cannot leave its line or its quotes in a template."""
    return one_line(str(value)).replace('"', "'")


_ENVIRONMENT = SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, finalize=_quotable, trim_blocks=True, lstrip_blocks=True
)


@dataclass(frozen=True)
class Template:
    """Jinja's sandbox bounds neither time nor memory. So a template that could run long is filled in by a helper
    process, which can be stopped. `place` is its file and line, for messages."""

    source: str
    place: str

    @cached_property
    def variables(self) -> set[str]:
        return _variables(self.source, self.place) if self._is_bounded else self._in_helper(_variables)

    def render(self, **values: object) -> str:
        if self._is_bounded:
            return _filled(self.source, self.place, values)
        return self._in_helper(_filled, values)

    def __post_init__(self) -> None:
        if len(self.source) > MAX_SOURCE_LENGTH:
            raise RunError(f"{self.place}: the template is longer than the limit of {MAX_SOURCE_LENGTH:,} characters.")

    @cached_property
    def _is_bounded(self) -> bool:
        """Whether it only inserts its variables, tests them, and loops over them without nesting."""
        try:
            return all(map(_is_bounded_node, _ENVIRONMENT.parse(self.source).find_all(nodes.Node)))
        except (jinja2.TemplateError, RecursionError) as error:
            raise RunError(f"{self.place}: the template is not valid: {brief(error)}.") from error

    def _in_helper(self, function: Callable[..., T], *arguments: object) -> T:
        with _helpers.borrowed() as helper:
            try:
                helper.call(_limit_memory, seconds=_START_SECONDS)
                return helper.call(function, self.source, self.place, *arguments, seconds=_SECONDS)
            except WorkerLost as cause:
                raise RunError(f"{self.place}: the template {cause}. Simplify its loops.") from None


def _is_bounded_node(node: nodes.Node) -> bool:
    if isinstance(node, nodes.For):
        over_variables = not any(node.iter.find_all((nodes.Tuple, nodes.CondExpr, nodes.Or, nodes.And)))
        over_variables &= isinstance(node.iter, nodes.Name | nodes.Getitem | nodes.Call)
        return over_variables and not node.recursive and node.find(nodes.For) is None
    if isinstance(node, nodes.Call):
        return isinstance(node.node, nodes.Getattr) and node.node.attr == "items"
    if isinstance(node, nodes.Filter):
        return node.name == "length"
    if isinstance(node, nodes.Const):
        return len(str(node.value)) <= 100  # or a loop could run over its characters
    return isinstance(node, _BOUNDED_NODES)


def _limit_memory() -> None:
    if sys.platform == "linux":  # elsewhere the limit is absent or not enforced, and the time limit must do
        import resource

        import psutil

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + _MAX_MEMORY, hard))


def _variables(source: str, place: str) -> set[str]:
    try:
        return meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
    except jinja2.TemplateError as error:
        raise RunError(f"{place}: the template is not valid: {brief(error)}.") from error


@lru_cache(maxsize=32)
def _compiled(source: str) -> jinja2.Template:
    return _ENVIRONMENT.from_string(source)


def _filled(source: str, place: str, values: dict[str, object]) -> str:
    pieces, length = [], 0
    try:
        for piece in _compiled(source).generate(values):
            pieces.append(piece)
            length += len(piece)
            if length > MAX_QUESTION_LENGTH:
                raise OverflowError(f"it writes more than the limit of {MAX_QUESTION_LENGTH:,} characters")
    except Exception as error:  # a template is a program, and may raise anything
        raise RunError(f"{place}: the template is not valid: {brief(error)}.") from error
    return "".join(pieces)

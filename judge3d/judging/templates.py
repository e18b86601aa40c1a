"""The Jinja templates of rubrics, which are filled in within limits on time, memory and length."""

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
_MAX_SECONDS = 2.0
_MAX_START_SECONDS = 120.0
_MAX_MEMORY = 2**30
_BOUNDED_NODES = (
    nodes.Output,
    nodes.TemplateData,
    nodes.Name,
    nodes.Const,
    nodes.Tuple,
    nodes.Getattr,
    nodes.Getitem,
    nodes.Slice,
    nodes.If,
    nodes.CondExpr,
    nodes.Compare,
    nodes.Operand,
    nodes.Not,
    nodes.And,
    nodes.Or,
)
T = TypeVar("T")
_helpers = Pool()


def _quotable(value: object) -> str:
    """Return `value` as text that cannot leave its line or its quotes in a template."""
    return one_line(str(value)).replace('"', "'")


_ENVIRONMENT = SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, finalize=_quotable, trim_blocks=True, lstrip_blocks=True
)


@dataclass(frozen=True)
class Template:
    """A Jinja template from a rubric. `place` names its file and line, for error messages.

    Jinja's sandbox limits neither time nor memory. So a template that could run for long is filled in by a helper
    process, which can be stopped.
    """

    source: str
    place: str

    def __post_init__(self) -> None:
        if len(self.source) > MAX_SOURCE_LENGTH:
            raise RunError(f"{self.place}: the template is longer than the limit of {MAX_SOURCE_LENGTH:,} characters.")

    @cached_property
    def variables(self) -> set[str]:
        """Return the names of the variables that the template needs."""
        if self._is_bounded:
            return _find_variables(self.source, self.place)
        return self._in_helper(_find_variables)

    def render(self, **values: object) -> str:
        """Fill in the template. Raise RunError if it fails or exceeds a limit."""
        if self._is_bounded:
            return _render(self.source, self.place, values)
        return self._in_helper(_render, values)

    @cached_property
    def _is_bounded(self) -> bool:
        """Return whether the template only inserts its variables, tests them, and loops over them without nesting."""
        try:
            return all(_is_bounded_node(node) for node in _ENVIRONMENT.parse(self.source).find_all(nodes.Node))
        except (jinja2.TemplateError, RecursionError) as error:
            raise _invalid(self.place, error) from error

    def _in_helper(self, function: Callable[..., T], *arguments: object) -> T:
        """Call `function(source, place, *arguments)` in a helper process, within the limits on time and memory."""
        with _helpers.borrowed() as helper:
            try:
                helper.call(_limit_memory, seconds=_MAX_START_SECONDS)
                return helper.call(function, self.source, self.place, *arguments, seconds=_MAX_SECONDS)
            except WorkerLost as cause:
                raise RunError(f"{self.place}: the template {cause}. Simplify its loops.") from None


def _is_bounded_node(node: nodes.Node) -> bool:
    if isinstance(node, nodes.For):
        return _is_bounded_loop(node)
    if isinstance(node, nodes.Call):
        return isinstance(node.node, nodes.Getattr) and node.node.attr == "items"
    if isinstance(node, nodes.Filter):
        return node.name == "length"
    if isinstance(node, nodes.Const):
        return len(str(node.value)) <= 100  # A loop could run over the characters of a long constant.
    return isinstance(node, _BOUNDED_NODES)


def _is_bounded_loop(loop: nodes.For) -> bool:
    """Return whether a loop runs over one of the template's variables, with no recursion and no loop inside it."""
    if not isinstance(loop.iter, nodes.Name | nodes.Getitem | nodes.Call):
        return False
    if any(loop.iter.find_all((nodes.Tuple, nodes.CondExpr, nodes.Or, nodes.And))):
        return False
    return not loop.recursive and loop.find(nodes.For) is None


def _limit_memory() -> None:
    # On other systems, the memory limit is absent or is not enforced, so the time limit must do.
    if sys.platform == "linux":
        import resource

        import psutil

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + _MAX_MEMORY, hard))


def _find_variables(source: str, place: str) -> set[str]:
    try:
        return meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
    except jinja2.TemplateError as error:
        raise _invalid(place, error) from error


@lru_cache(maxsize=32)
def _compiled(source: str) -> jinja2.Template:
    return _ENVIRONMENT.from_string(source)


def _render(source: str, place: str, values: dict[str, object]) -> str:
    pieces = []
    length = 0
    try:
        for piece in _compiled(source).generate(values):
            pieces.append(piece)
            length += len(piece)
            if length > MAX_QUESTION_LENGTH:
                raise OverflowError(f"it writes more than the limit of {MAX_QUESTION_LENGTH:,} characters")
    except Exception as error:  # A template is a program, and may raise anything.
        raise _invalid(place, error) from error
    return "".join(pieces)


def _invalid(place: str, error: Exception) -> RunError:
    return RunError(f"{place}: the template is not valid: {brief(error)}.")

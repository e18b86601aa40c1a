"""The tournament that is held when no judge is named: each asset is scored alone, and the higher score wins.

A small vision model cannot compare two pictures, and judge3d's own scores notice damage far more surely.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from judge3d.core import registry
from judge3d.core.arguments import as_list
from judge3d.core.contracts import Progress
from judge3d.core.errors import RunError
from judge3d.core.meter import Meter
from judge3d.core.notices import warn_of
from judge3d.core.records import GENERATOR_FAILURES, Prompt, Sample, Status
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words
from judge3d.judging.criteria import load_criteria_rubric
from judge3d.metrics.wording import model_phrase
from judge3d.pipeline.job import Job, SuiteInputs, scoring_job
from judge3d.pipeline.loading import Case
from judge3d.pipeline.recording import Evaluation
from judge3d.pipeline.run import Task, run
from judge3d.pipeline.toolkit import Toolkit
from judge3d.tournament import folder
from judge3d.tournament.deciding import TIE_MARGIN, ScoredAsset, decided, deciding_scores, meetings
from judge3d.tournament.field import Lineup
from judge3d.tournament.options import Options
from judge3d.tournament.playing import GameCounts, TournamentPlan
from judge3d.tournament.preparing import reserve_output, terms_of
from judge3d.tournament.writing import CompareResult, Played, write_tournament

VERSION = 1
MAX_GAMES = 200_000
T = TypeVar("T")
log = logging.getLogger(__name__)


class _Scoring(Task[Sequence[Case]]):
    def __init__(self, job: Job) -> None:
        self._job = job

    def set_up(self) -> Job:
        return self._job

    def write(self, evaluation: Evaluation) -> Sequence[Case]:
        return [case.in_colour for case in evaluation.cases]


class ScoredTournament:
    """A tournament in which every two methods meet on every prompt. `inputs` is None for a GPTEval3D folder."""

    def __init__(self, options: Options, toolkit: Toolkit, inputs: SuiteInputs | None, progress: Progress) -> None:
        self._options = options
        self._progress = progress
        if options.views or options.settings.get("protocol") not in (None, "standard"):
            log.warning("--views and --protocol have no effect without --judge, since the scores have their own views.")
        toolkit = _scoring_toolkit(toolkit)
        if inputs:
            name, prompts, found = inputs.suite.name, inputs.suite.prompts, inputs.found
            rubric = "compare-picture-sides" if toolkit.prompts == "pictures" else "compare-sides"
            criteria = list(load_criteria_rubric(rubric, "compare").criteria)
            job = replace(scoring_job(toolkit, found.samples, prompts), root=found.root, methods=found.methods)
            methods = list(dict.fromkeys(sample.method for sample in found.samples))
        else:
            assert options.root
            criteria = folder.criteria_in(options.root)
            name, prompts = options.root.resolve().name, folder.prompts_in(options.root)
            samples = folder.read_samples(options.root, options.new_folders, as_list(options.method))
            methods = list(samples)
            job = scoring_job(toolkit, [sample for of_method in samples.values() for sample in of_method], prompts)
            job = replace(job, methods=methods, checks_up=False)
        self._job = job

        self._decided_by = deciding_scores(criteria)
        if not self._decided_by:
            raise RunError(f"no score can decide the criteria {in_words(criteria)}. Name a vision model with --judge.")
        by_method = _grouped(methods, [(sample, sample) for sample in job.samples])
        entered = {method: set(by_prompt) for method, by_prompt in by_method.items()}
        self._terms = terms_of(options, Lineup(name, prompts, entered, criteria, list(self._decided_by)))
        games = sum(1 for _ in meetings(by_method, self._terms.frozen))
        if games > MAX_GAMES:
            raise RunError(
                f"these methods would play {games:,} games, and the limit is {MAX_GAMES:,}. Choose fewer with --method."
            )
        self._signature = _signature(job, draws=inputs is not None)

    def plan(self) -> TournamentPlan:
        reserve_output(self._options, self._terms, self._signature)
        cases = run(_Scoring(replace(self._job, dry_run=True)), self._progress)
        metrics = [metric for metric in self._job.metrics if not metric.combines]
        is_cached = self._entries(cases, lambda case: all(metric.is_cached(case.subject) for metric in metrics))
        counts: GameCounts = {"to_ask": 0, "cached": 0, "forfeit": 0}
        for _, _, first, second in meetings(is_cached, self._terms.frozen):
            if first is None or second is None:
                counts["forfeit"] += 1
            else:
                counts["cached" if first and second else "to_ask"] += 1
        return {
            "methods": self._terms.lineup.methods,
            "games": counts,
            "all_played": True,
            "estimate": Meter.total([]),
            "decided_by": self._decided_by,
        }

    def hold(self) -> CompareResult:
        output = reserve_output(self._options, self._terms, self._signature)
        cases = run(_Scoring(self._job), self._progress)
        forfeits = [f"{case.sample.label}: {case.reason}" for case in cases if case.status in GENERATOR_FAILURES]
        warn_of("Missing or invalid, and so lost", forfeits, shown=3)
        entries = self._entries(cases, self._scored)
        played = Played(
            games=[decided(*meeting, self._decided_by) for meeting in meetings(entries, self._terms.frozen)],
            signature=self._signature,
            unplayed=[f"{case.sample.label}: {_obstacle(case)}" for case in cases if _obstacle(case)],
            notes=[self._note()],
            budget=self._options.budget,
            decided_by=self._decided_by,
            judged_by=self._methods_sentences(cases),
        )
        return write_tournament(output, self._terms, played)

    def assist(self) -> None:
        """Score the assets that no other process has claimed."""
        run(_Scoring(self._job), self._progress)

    def _entries(self, cases: Sequence[Case], entry: Callable[[Case], T]) -> dict[str, dict[Prompt, list[T | None]]]:
        """Return the entries of the cases that can play. That of a missing or invalid asset is None."""
        playing = [(case.sample, entry(case) if case.asset else None) for case in cases if not _obstacle(case)]
        return _grouped(self._terms.lineup.methods, playing)

    def _scored(self, case: Case) -> ScoredAsset:
        overall = case.outcomes["overall"]
        points = {name: outcome.score for name, outcome in case.outcomes.items() if outcome.score is not None}
        if not case.subject.has_surface:
            points["shape"] = overall.evidence["shape_from_colour"]
        flags = [*case.flags, *overall.flags]
        if self._options.tournament:  # Every asset there is pre-rendered, so that sets none apart.
            flags = [flag for flag in flags if flag != "pre_rendered"]
        return ScoredAsset({name: round(value, 2) for name, value in points.items()}, flags)

    def _note(self) -> str:
        note = f"No judge was named, so each asset was scored alone, and {self._stand_ins()}."
        others = [criterion for criterion in self._terms.lineup.criteria if criterion not in self._decided_by]
        if others:
            note += f" No score can decide {in_words(others, 'or')}; that takes a vision model, named with --judge."
        return note

    def _stand_ins(self) -> str:
        phrases = [f'the score {score} decided "{criterion}"' for criterion, score in self._decided_by.items()]
        return in_words(phrases)

    def _methods_sentences(self, cases: Sequence[Case]) -> str:
        signature = self._signature
        sentences = [
            "No judge saw the assets in pairs. Each was scored alone, by judge3d's linear heads (version "
            f"{signature['heads']}) on {model_phrase(signature, 'model')}."
        ]
        if "picture_model" in signature:
            sentences.append(
                f"Match is the likeness to the input picture, by {model_phrase(signature, 'picture_model')}."
            )
        if any(case.asset and not case.subject.has_surface for case in cases):
            sentences.append("For assets that are not meshes, shape is estimated from the colour views.")
        sentences.append(
            f"In each pair of assets for one prompt, {self._stand_ins()}. The higher score won, and a gap of under "
            f"{TIE_MARGIN:g} point in 100 was a tie."
        )
        return " ".join(sentences)


def _scoring_toolkit(toolkit: Toolkit) -> Toolkit:
    """Return a toolkit for `overall` and its parts alone, whatever a suite sets. They need the standard protocol."""
    unused = {entry.implied_by: None for entry in registry.BUILT_IN_METRICS.values() if entry.implied_by}
    changes = {**unused, "references": None, "preset": None, "protocol": "standard", "metrics": ("overall",)}
    return Toolkit(toolkit.settings.model_copy(update=changes), prompts=toolkit.prompts)


def _signature(job: Job, *, draws: bool) -> Signature:
    """Return the signature of the scores, under the tournament's own. It names no renderer if nothing is drawn."""
    (overall,) = (metric.signature for metric in job.metrics if metric.combines)
    fields = tuple(field for field in overall.fields if draws or field[0] != "render")
    return Signature.of({"compare": f"scores/{VERSION}"}) + Signature(fields)


def _grouped(methods: Sequence[str], entries: Sequence[tuple[Sample, T]]) -> dict[str, dict[Prompt, list[T]]]:
    grouped: dict[str, dict[Prompt, list[T]]] = {method: {} for method in methods}
    for sample, entry in entries:
        grouped[sample.method].setdefault(sample.prompt, []).append(entry)
    return grouped


def _obstacle(case: Case) -> str:
    """Return why an asset cannot play through no fault of its method, or "" if it can."""
    if case.status == Status.UNSCORED:
        return case.reason
    overall = case.outcomes.get("overall")
    return overall.reason if overall and overall.score is None else ""

"""A tournament in which a vision judge sees two assets side by side, as in GPTEval3D."""

from judge3d.core.arguments import as_list
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.model_choices import is_api
from judge3d.core.signatures import Signature
from judge3d.judging.answering import answering_models, with_answering_models
from judge3d.pipeline.job import SuiteInputs
from judge3d.pipeline.run import run
from judge3d.pipeline.toolkit import Toolkit
from judge3d.tournament import folder, playing
from judge3d.tournament.assets import Entrants, EntrantsTask
from judge3d.tournament.diagnostics import chance_notes, diagnose
from judge3d.tournament.options import Options
from judge3d.tournament.playing import TournamentPlan
from judge3d.tournament.preparing import reserve_output, terms_of
from judge3d.tournament.referee import Referee, Result
from judge3d.tournament.schedule import Schedule
from judge3d.tournament.writing import CompareResult, Played, write_tournament

VERSION = 1


class JudgedTournament:
    """A tournament whose assets are read and upright. `inputs` is None for a GPTEval3D folder."""

    def __init__(self, options: Options, toolkit: Toolkit, inputs: SuiteInputs | None, progress: Progress) -> None:
        self._options = options
        self._toolkit = toolkit
        self._progress = progress
        if inputs:
            self._entrants = run(EntrantsTask(inputs, options), progress)
        else:
            assert options.root
            self._entrants = Entrants(folder.read_folder(options.root, options.new_folders, as_list(options.method)))
        self._field = self._entrants.field
        self._judge = toolkit.vlm
        self._is_api = is_api(toolkit.settings.vision_judge)
        self._terms = terms_of(options, self._field.lineup)
        self._schedule = self._new_schedule()
        self._referee = Referee(self._judge, toolkit.cache)
        self._signature = Signature.of(
            {"compare": VERSION, **self._field.signature_fields, "judge": self._judge.fingerprint}
        )

    def plan(self) -> TournamentPlan:
        reserve_output(self._options, self._terms, self._signature)
        plan = playing.plan(self._schedule, self._referee, self._field)
        if plan["estimate"]["requests"]:
            self._judge.check()
        return plan

    def hold(self) -> CompareResult:
        output = reserve_output(self._options, self._terms, self._signature)
        results = self._play(self._progress)
        checks = {criterion: diagnose(results, criterion) for criterion in self._field.criteria}
        played = Played(
            games=[result.record() for result in results],
            signature=with_answering_models(self._signature, [{"replies": result.replies} for result in results]),
            unplayed=self._entrants.unplayed,
            notes=chance_notes(checks),
            budget=self._options.budget,
            all_played=self._schedule.is_complete,
            checks=checks,
            meters=[self._judge.meter],
        )
        return write_tournament(output, self._terms, played)

    def assist(self) -> None:
        """Follow the same schedule as the first process, and play the games that no other process has claimed."""
        # Processes cannot count each other's retries, so only the first may spend an endpoint's budget.
        if not self._is_api:
            self._play(no_progress)

    def _new_schedule(self) -> Schedule:
        test_requests = 1 if self._is_api else 0
        options = self._options
        return playing.make_schedule(self._field, self._terms.frozen, options.budget, test_requests, options.seed)

    def _play(self, progress: Progress) -> list[Result]:
        self._judge.meter.budget = self._options.budget
        try:
            results = playing.play(self._schedule, self._referee, progress)
            if len(answering_models(reply for result in results for reply in result.replies)) > 1:
                # The first rounds were cached from a model that the endpoint has since replaced.
                self._schedule = self._new_schedule()
                results = playing.play(self._schedule, self._referee, progress)
            return results
        finally:
            self._judge.release()
            self._toolkit.renderer.release()

"""The rating page's web application. Nothing that it sends names a method."""

from functools import lru_cache
from typing import Annotated, Any

from flask import Flask, Response, abort, request
from pydantic import AfterValidator, BaseModel, Field, StrictInt, ValidationError
from werkzeug.exceptions import HTTPException

from judge3d.answers.answers_file import AnswerFile
from judge3d.answers.trial import Trial
from judge3d.core.text import name_key, one_line, text_key
from judge3d.rating.questions import OPTIONS
from judge3d.rating.trials import Schedule
from judge3d.rating.turntables import GRID, turntable_path
from judge3d.results.stored import StoredRun

MAX_REQUEST_BYTES = 2**16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _name(text: str) -> str:
    if not text_key(text):
        raise ValueError("type a name or a code")
    return one_line(text)


class _Visit(BaseModel):
    rater: Annotated[str, Field(max_length=60), AfterValidator(_name)]
    index: int | None = Field(None, ge=0)


class _Answer(_Visit):
    token: str
    choices: dict[str, StrictInt]
    seconds: float = Field(ge=0, allow_inf_nan=False)


def make_site(run: StoredRun, schedule: Schedule, answers: AnswerFile) -> Flask:
    site = Flask(__name__)
    # Another name for this machine is how a hostile page would come to count as the same origin.
    site.config["TRUSTED_HOSTS"] = ["localhost", "127.0.0.1"]
    options = OPTIONS[answers.mode]
    files = (turntable_path(run, sample) for trial in schedule.trials for sample in trial.samples)
    turntables = {path.name: path for path in files}
    trials_of = lru_cache(64)(schedule.for_rater)

    def pictures(trial: Trial) -> list[str]:
        return [f"turntables/{turntable_path(run, sample).name}" for sample in trial.samples]

    def screen(rater: str, index: int | None = None) -> dict[str, Any]:
        """The trial at `index`, or the rater's first that has no answer."""
        trials = trials_of(name_key(rater))
        waiting = [number for number, trial in enumerate(trials) if not answers.has(rater, trial)]
        first = waiting[0] if waiting else len(trials)
        index = first if index is None else min(index, first)
        state = {"rater": rater, "index": index, "done": len(trials) - len(waiting), "total": len(trials)}
        if index == len(trials):
            return state | {"trial": None}
        trial = trials[index]
        check = (
            trial.expected and f"Attention check: choose \u201c{options[trial.expected - 1]}\u201d for each question."
        )
        return state | {
            "trial": {"token": trial.token, "prompt": check or trial.samples[0].prompt, "pictures": pictures(trial)},
            "upcoming": [picture for number in waiting[1:2] for picture in pictures(trials[number])],
            "criteria": list(answers.criteria.items()),
            "options": options,
            "grid": GRID,
        }

    @site.get("/")
    def page() -> Response:
        return site.send_static_file("index.html")

    @site.get("/turntables/<name>")
    def turntable(name: str) -> Response:
        if name not in turntables:
            abort(404)
        # From bytes, because a file's date would tell which assets were drawn together.
        return Response(turntables[name].read_bytes(), mimetype="image/jpeg", headers={"Cache-Control": "max-age=600"})

    @site.get("/trial")
    def show() -> dict[str, Any]:
        visit = _Visit.model_validate(request.args.to_dict())
        return screen(visit.rater, visit.index)

    @site.post("/answer")
    def record() -> dict[str, Any]:
        if request.headers.get("Origin", request.host_url).rstrip("/") != request.host_url.rstrip("/"):
            abort(403, "Only the rating page can send answers.")
        answer = _Answer.model_validate(request.get_json())  # only for a JSON content type, which no form can send
        trial = next((trial for trial in trials_of(name_key(answer.rater)) if trial.token == answer.token), None)
        if trial is None or answer.choices.keys() != answers.criteria.keys():
            abort(409, "The study has changed, so that answer was not saved.")
        if not all(1 <= choice <= len(options) for choice in answer.choices.values()):
            abort(400, f"An answer is a number from 1 to {len(options)}.")
        answers.add(answer.rater, trial, answer.choices, answer.seconds)
        return screen(answer.rater)

    @site.errorhandler(ValidationError)
    @site.errorhandler(HTTPException)
    @site.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        if isinstance(error, ValidationError):
            return {"error": error.errors()[0]["msg"].removeprefix("Value error, ")}, 400
        if isinstance(error, HTTPException):
            return {"error": str(error.description)}, error.code or 500
        return {"error": f"The server's disk failed: {getattr(error, 'strerror', '')}."}, 500

    @site.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return site

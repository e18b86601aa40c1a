"""What `judge3d diff` returns. docs/decisions.md describes each key."""

from typing import Literal, TypedDict

Verdict = Literal["pass", "regression", "undecided"]
Finding = Literal["worse", "better", "within margin", "no clear change", "unchanged", "not tested"]


class Change(TypedDict):
    """How one method's score changed, in the column that `metric` names. `difference` is `new` minus `old`."""

    method: str
    metric: str
    higher_is_better: bool
    prompts: int
    old: float | None
    new: float | None
    difference: float | None
    low: float | None
    high: float | None
    margin: float
    test: str
    p: float | None
    p_corrected: float | None
    finding: Finding
    reason: str


class Loss(TypedDict):
    """A prompt on which a method's score got worse, and by how much. `path` is its worst asset in the new run."""

    method: str
    metric: str
    group: str
    prompt: str
    old: float
    new: float
    loss: float
    path: str | None


class Tally(TypedDict):
    """How many samples a method has in one run, and how many of them have no real score."""

    samples: int
    missing: int
    invalid: int
    unscored: int


class Fault(TypedDict):
    """A sample that is missing, invalid or unscored in the `run` that is called "old" or "new"."""

    run: str
    prompt: str
    sample: str
    status: str
    reason: str


class Delivery(TypedDict):
    """What one method delivered in each run.

    Attributes:
        more_failures: How many more assets are missing or invalid than the old run's rate would give.
        failures_p: The corrected p-value of that change, if failures came and went, and so were tested.
        faults: The new run's failures on prompts that had a lower share of them before, and both runs' unscored assets.
    """

    method: str
    old_method: str
    old: Tally
    new: Tally
    more_failures: float
    failures_p: float | None
    faults: list[Fault]


class DiffResult(TypedDict):
    """The `verdict` on two runs, the `reasons` for it, and the figures behind it."""

    old: str
    new: str
    verdict: Verdict
    reasons: list[str]
    notes: list[str]
    enough_prompts: bool
    unit: str
    changes: list[Change]
    losses: list[Loss]
    methods: list[Delivery]
    signatures: dict[str, str]
    metrics: list[dict[str, object]]

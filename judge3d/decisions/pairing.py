"""Matching the methods and the prompts of two runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from judge3d.core.errors import RunError, choose, unknown
from judge3d.core.records import Prompt, Row, Sample, Status
from judge3d.core.shared_names import hold_the_same_assets
from judge3d.core.text import in_words, name_key
from judge3d.inputs.asset_names import name_key_of
from judge3d.metrics.wording import counted
from judge3d.results.averaging import with_average_rows
from judge3d.results.records import SampleRecord, group_by_prompt, have_prompts
from judge3d.results.stored import StoredRun

ByPrompt = dict[Prompt, list[SampleRecord]]


@dataclass(frozen=True)
class Versions:
    """One method's samples in the old run and in the new.

    Attributes:
        paired: Whether both are for the same prompts, which are then the keys of both. Data sets may not be.
        is_whole: Whether both have all the samples that their runs measured as a set.
    """

    old_method: str
    method: str
    old: ByPrompt
    new: ByPrompt
    paired: bool
    is_whole: bool
    notes: list[str]

    @property
    def have_equal_seeds(self) -> bool:
        return self.paired and all(len(self.old[prompt]) == len(records) for prompt, records in self.new.items())


def pair_methods(old: StoredRun, new: StoredRun, wanted: Sequence[str], given: Sequence[str]) -> list[tuple[str, str]]:
    """Return each old method with its new version. Raise RunError if that leaves an old method without one.

    Args:
        wanted: The methods to compare, by their names in either run. The default is all of them.
        given: Pairs of the form OLD=NEW. If there are any, only these and the `wanted` methods are compared.
    """
    old_names, new_names = methods_of(old), methods_of(new)
    named_pairs = [_parse_pair(text, old_names, new_names) for text in given]
    pairs = _pairs_by_name(old_names, new_names)
    chosen = choose("method", wanted, [*old_names, *new_names]) if wanted or not given else set()
    chosen -= {name for pair in named_pairs for name in pair}
    pairs = [*named_pairs, *(pair for pair in pairs if chosen.intersection(pair))]

    must_be_paired = chosen if wanted else chosen.intersection(old_names)
    unpaired = sorted(must_be_paired.difference(*pairs))
    if unpaired:
        raise RunError(
            f"only one of these runs has {in_words(unpaired)}: {old.root} has {in_words(old_names)}, and {new.root} "
            f"has {in_words(new_names)}. Check that each method delivered assets, or name the methods "
            "to compare with --method NAME, or with --pair OLD=NEW."
        )
    pairs = list(dict.fromkeys(pairs))
    repeated, times = Counter(new_name for _, new_name in pairs).most_common(1)[0]
    if times > 1:
        raise RunError(f"--pair: {repeated} can be the new version of only one method.")
    return pairs


def methods_of(run: StoredRun) -> list[str]:
    return list(dict.fromkeys(record.sample.method for record in run.samples))


def _pairs_by_name(old_names: Sequence[str], new_names: Sequence[str]) -> list[tuple[str, str]]:
    """Pair the methods of the same name. If each run then has just one other, as a new checkpoint does, pair those."""
    pairs = [(name, namesake) for name in old_names if (namesake := _find(name, new_names))]
    other_old = set(old_names) - {old_name for old_name, _ in pairs}
    other_new = set(new_names) - {new_name for _, new_name in pairs}
    if len(other_old) == len(other_new) == 1:
        pairs.append((other_old.pop(), other_new.pop()))
    return pairs


def _find(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def _parse_pair(text: str, old_names: Sequence[str], new_names: Sequence[str]) -> tuple[str, str]:
    # A checkpoint's own name may hold the sign, as step=1000 does.
    splits = [(text[:place].strip(), text[place + 1 :].strip()) for place, sign in enumerate(text) if sign == "="]
    if not splits:
        raise RunError(f"--pair takes an old method and a new one, as in {old_names[0]}={new_names[-1]}, not {text!r}.")
    for left, right in splits:
        if old_name := _find(left, old_names):
            if new_name := _find(right, new_names):
                return old_name, new_name
            raise RunError(f"--pair: in the new run, {unknown('method', right, new_names)}")
    raise RunError(f"--pair: in the old run, {unknown('method', splits[0][0], old_names)}")


def versions_of(old: StoredRun, new: StoredRun, pair: tuple[str, str], groups: Collection[str]) -> Versions:
    """Return a method's samples in both runs, on the prompts in these `groups` of the new run that both runs have."""
    old_method, method = pair
    before, after = _by_prompt(old, old_method), _by_prompt(new, method)
    if not have_prompts(new.samples):
        return _versions_of_data_set(pair, before, after)

    partners = _partners(before, after)
    shared = {prompt: partner for prompt, partner in partners.items() if prompt.group in groups}
    if not shared:
        raise RunError(f"{old.root} and {new.root} have no prompt in common. Run both with the same --prompts.")
    notes = []
    for run, alone in ((old, before.keys() - partners.values()), (new, after.keys() - partners.keys())):
        if alone:
            example = min(prompt.name for prompt in alone)
            notes.append(
                f"Not compared: {counted(len(alone), 'prompt')} that only {run.root} has, such as {example!r}."
            )
    return Versions(
        old_method,
        method,
        old={prompt: before[partner] for prompt, partner in shared.items()},
        new={prompt: after[prompt] for prompt in shared},
        paired=True,
        is_whole=len(shared) == len(before) == len(after),
        notes=notes,
    )


def _by_prompt(run: StoredRun, method: str) -> ByPrompt:
    records = [record for record in run.samples if record.sample.method == method]
    return group_by_prompt(with_average_rows(records, run.metrics))


def _partners(old: Collection[Prompt], new: Collection[Prompt]) -> dict[Prompt, Prompt]:
    """Return the old prompt for each new one that has one. Its group and its id may have changed."""
    partners = {prompt: prompt for prompt in new if prompt in old}
    old_others = _by_content([prompt for prompt in old if prompt not in partners])
    for content, prompts in _by_content([prompt for prompt in new if prompt not in partners]).items():
        if len(prompts) == len(old_others.get(content, ())) == 1:
            partners[prompts[0]] = old_others[content][0]
    return partners


def _by_content(prompts: Sequence[Prompt]) -> Mapping[object, list[Prompt]]:
    by_content: dict[object, list[Prompt]] = defaultdict(list)
    for prompt in prompts:
        if not prompt.is_edit:  # One instruction may go with several sources, which only their ids tell apart.
            by_content[prompt.text, prompt.picture].append(prompt)
    return by_content


def _versions_of_data_set(pair: tuple[str, str], before: ByPrompt, after: ByPrompt) -> Versions:
    """Without a suite, only the old run's names show what the new run should have."""
    old_method, method = pair
    respelled = {name_key_of(prompt.name): prompt for prompt in after if prompt not in before}
    before = {
        prompt if prompt in after else respelled.pop(name_key_of(prompt.name), prompt): records
        for prompt, records in before.items()
    }
    old_names, new_names = ({prompt.name for prompt in prompts} for prompts in (before, after))
    if not (new_names <= old_names or old_names <= new_names or hold_the_same_assets([old_names, new_names])):
        note = f"The assets of {method} have other names in the two runs, so they are compared as two data sets."
        return Versions(old_method, method, before, after, paired=False, is_whole=True, notes=[note])

    notes = []
    if added := new_names - old_names:
        notes.append(f"Not compared: {counted(len(added), 'new asset')} of {method}, such as {min(added)!r}.")
    example = next(iter(after.values()))[0]
    new = {prompt: after.get(prompt) or [_missing(Sample(method, prompt), example)] for prompt in before}
    return Versions(old_method, method, before, new, paired=True, is_whole=not added, notes=notes)


def _missing(sample: Sample, example: SampleRecord) -> SampleRecord:
    def rows(names: Collection[str]) -> dict[str, Row]:
        return {name: Row(sample, name, None, Status.MISSING, "only the old run has this name") for name in names}

    return SampleRecord(sample, rows(example.rows), memberships=rows(example.memberships))

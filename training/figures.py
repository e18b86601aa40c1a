"""The cross-validated figures of the heads, on single frames and on AGIQA's pictures."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from judge3d.core.geometry import Floats
from judge3d.metrics.surround.heads import Heads
from training.labels import Collected

_RESAMPLES = 300


def print_figures(data: Collected, folds: Sequence[Heads]) -> None:
    frames, pictures = data.frames, data.pictures

    def held_out(table: pd.DataFrame, score: Callable[[Heads], Floats]) -> Floats:
        return np.choose(table.fold, [score(heads) for heads in folds])

    vectors = data.picture_vectors
    prompts = data.vectors_of(pictures.prompt)
    _print_agreement("match", held_out(pictures, lambda heads: heads.match_of(vectors, prompts)), pictures, "alignment")
    _print_agreement("appearance", held_out(pictures, lambda heads: heads.appearance_of(vectors)), pictures, "quality")

    vectors = data.frame_vectors
    for name, look, score in (("shape", "clay", Heads.shape_of), ("appearance", "lit", Heads.appearance_of)):
        points = 100 * expit(held_out(frames, lambda heads, score=score: score(heads, vectors)))
        table = frames.assign(drop=points[frames.intact_row] - points)[frames.look == look]
        damaged = table[table.is_damaged & ~table.is_restyled]
        print(f"\nThe share of single frames in which damage lowers {name} by 2 points:")
        print((damaged["drop"] > 2).groupby(damaged.damage).mean().round(2).to_dict())
        restyled = table[table.is_restyled & ~table.is_damaged]
        if len(restyled):
            print("The mean cost of a style:", restyled.groupby("style")["drop"].mean().round(1).to_dict())

    is_intact = frames.is_artists & ~frames.is_damaged & (frames.look == "lit")
    for title, shown_with in (("own", frames.prompt), ("another", frames.prompt.sample(frac=1, random_state=0))):
        prompts = data.vectors_of(shown_with)
        points = held_out(frames, lambda heads, prompts=prompts: heads.match_of(vectors, prompts))[is_intact]
        print(f"Match of an artist's frame with {title} prompt, deciles 1, 5, 9:", np.percentile(points, [10, 50, 90]))


def _print_agreement(name: str, scores: Floats, pictures: pd.DataFrame, rating: str) -> None:
    """Print Spearman's correlation, pooled and within a generator, with 95% intervals that resample prompts."""
    ratings = pictures[rating].to_numpy()
    methods = pictures.method.to_numpy(str)

    def correlations(rows: np.ndarray) -> tuple[float, float]:
        by_method = [rows[methods[rows] == method] for method in np.unique(methods)]
        within = [spearmanr(scores[part], ratings[part]).statistic for part in by_method]
        return spearmanr(scores[rows], ratings[rows]).statistic, np.average(within, weights=list(map(len, by_method)))

    by_prompt = list(pictures.groupby("prompt").indices.values())
    choices = np.random.default_rng(0).integers(len(by_prompt), size=(_RESAMPLES, len(by_prompt)))
    resampled = [correlations(np.concatenate([by_prompt[index] for index in choice])) for choice in choices]
    figures = zip(correlations(np.arange(len(scores))), *np.percentile(resampled, [2.5, 97.5], axis=0), strict=True)
    pooled, within = (f"{value:.2f} [{low:.2f}, {high:.2f}]" for value, low, high in figures)
    print(f"AGIQA, {name} against {rating}: pooled {pooled}, within a generator {within}")

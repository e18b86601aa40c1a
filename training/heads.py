"""Fitting each head. The quality heads give points here, which `training.fit` then anchors as log odds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from judge3d.core.geometry import Floats
from judge3d.metrics.surround.heads import linear, match_features
from training import plain_balls
from training.examples import SUBTLE
from training.labels import Collected
from training.opposites import OF_APPEARANCE, OF_SHAPE
from training.regression import Ridge, logistic

_PRIOR_POINTS = 400
_WRONG_PROMPTS = 4


@dataclass(frozen=True)
class Selection:
    """The part of the collected data that is fitted on, as masks of its frames and of its pictures."""

    data: Collected
    of_frames: pd.Series
    of_pictures: pd.Series

    def frames(self, look: str) -> tuple[pd.DataFrame, Floats]:
        frames = self.data.frames[self.of_frames & (self.data.frames.look == look)]
        return frames, self.data.frame_vectors[frames.index]

    def pictures(self) -> tuple[pd.DataFrame, Floats]:
        pictures = self.data.pictures[self.of_pictures]
        return pictures, self.data.picture_vectors[pictures.index]


def fit_shape(selection: Selection) -> Floats:
    return _from_damage(selection, "clay", "shape_points").solve(4.5, _prior(selection, OF_SHAPE))


def fit_shape_from_colour(selection: Selection) -> Floats:
    return _from_damage(selection, "lit", "shape_points").solve(4.5, _prior(selection, OF_SHAPE))


def fit_appearance(selection: Selection, weight_of_pictures: float) -> Floats:
    ridge = _from_damage(selection, "lit", "appearance_points")
    pictures, vectors = selection.pictures()
    ridge.add_values(vectors, 5 + 18 * pictures.quality.to_numpy(), weight_of_pictures)
    # An asset with no colour is drawn as clay, and is not finished.
    clay, vectors = selection.frames("clay")
    ridge.add_values(vectors, 0.7 * clay.shape_points.to_numpy(), 0.2)
    return ridge.solve(5 + 0.6 * weight_of_pictures, _prior(selection, OF_APPEARANCE))


def fit_is_scene(selection: Selection) -> Floats:
    """Fit the log odds that a picture shows a whole scene, as AGIQA's do, and not one object on a plain background."""
    _, renders = selection.frames("lit")
    _, scenes = selection.pictures()
    labels = np.repeat([0.0, 1.0], [len(renders), len(scenes)])
    return logistic(np.concatenate([renders, scenes]), labels, np.ones(len(labels)), 0.05)


def fit_recognition(selection: Selection) -> Floats:
    """Fit the log odds that a view goes with its own prompt, and not with another asset's or picture's."""
    random = np.random.default_rng(0)
    frames, frame_vectors = selection.frames("lit")
    pictures, picture_vectors = selection.pictures()
    is_sound = ((frames.loss < 0.4) & (frames.appearance_points > 30)).to_numpy()
    is_right = (pictures.alignment > 2).to_numpy()
    features = []
    labels = []
    for prompts, vectors in (
        (frames.prompt.to_numpy()[is_sound], frame_vectors[is_sound]),
        (pictures.prompt.to_numpy()[is_right], picture_vectors[is_right]),
    ):
        others = [random.choice(sorted(set(prompts)), len(prompts)) for _ in range(_WRONG_PROMPTS)]
        for shown_with in (prompts, *others):
            features.append(match_features(vectors, selection.data.vectors_of(shown_with)))
            labels.append(shown_with == prompts)
    is_own = np.concatenate(labels).astype(float)
    weights = np.where(is_own, 1, 2 / _WRONG_PROMPTS)
    return logistic(np.concatenate(features), is_own, weights, _match_penalties(frame_vectors, 1e-4, 1, 3))


def fit_scene_faithfulness(selection: Selection, recognition: Floats) -> Floats:
    """Fit the points of a picture once it is recognised. Match is their product with the chance of that."""
    ridge = _from_alignment_ratings(selection, recognition, weight=1)
    return ridge.solve(_match_penalties(selection.data.picture_vectors, 1e-4, 1, 2))


def fit_object_faithfulness(selection: Selection, recognition: Floats) -> Floats:
    """Fit the same for an object. Its own vector gets little weight, since `appearance` already scores its looks."""
    ridge = _from_alignment_ratings(selection, recognition, weight=0.1)
    details = selection.data.details
    ridge.add_values(match_features(details["views"], details["texts"]), np.where(details["is_whole"], 90, 35), 1)
    frames, vectors = selection.frames("lit")
    is_intact = (frames.is_artists & ~frames.is_damaged & ~frames.is_restyled).to_numpy()
    features = match_features(vectors[is_intact], selection.data.vectors_of(frames.prompt[is_intact]))
    # A side from which an asset cannot be recognised does not make it less faithful.
    ridge.add_values(features, np.full(len(features), 85), 0.15 * expit(linear(recognition, features)) ** 2)
    return ridge.solve(_match_penalties(vectors, 1e-4, 10, 0.5))


def _from_alignment_ratings(selection: Selection, recognition: Floats, weight: float) -> Ridge:
    pictures, vectors = selection.pictures()
    features = match_features(vectors, selection.data.vectors_of(pictures.prompt))
    chances = expit(linear(recognition, features))
    ridge = Ridge(features.shape[1])
    ridge.add_values(features, 25 * pictures.alignment.to_numpy() / chances, weight * chances**2)
    return ridge


def _match_penalties(vectors: Floats, of_cosine: float, of_view: float, of_prompt: float) -> Floats:
    return np.repeat([of_cosine, of_view, of_prompt], [1, vectors.shape[1], vectors.shape[1]])


def _from_damage(selection: Selection, look: str, column: str) -> Ridge:
    """Return the problem of giving frames their points, damage its cost, and a change of style no cost."""
    data = selection.data
    frames, vectors = selection.frames(look)
    targets = frames[column].to_numpy()
    changes = vectors - data.frame_vectors[frames.intact_row]
    costs = targets - data.frames[column].to_numpy()[frames.intact_row]
    is_damaged = frames.is_damaged.to_numpy()
    is_only_restyled = frames.is_restyled.to_numpy() & ~is_damaged

    ridge = Ridge(vectors.shape[1])
    weights = np.where(is_damaged | is_only_restyled, 1, 3)
    ridge.add_values(vectors, targets, np.where(frames.asset == plain_balls.NAME, 15, weights))
    ridge.add_differences(
        changes[is_damaged], costs[is_damaged], np.where(frames.damage[is_damaged].isin(SUBTLE), 3, 1.5)
    )
    ridge.add_differences(changes[is_only_restyled], 0, 2)
    # What a thing is should not change its points. Both the artists' models and their names show how things differ.
    intact = vectors[frames.is_artists.to_numpy() & ~is_damaged & ~is_only_restyled]
    names = data.vectors_of(sorted(set(frames.prompt)))
    ridge.add_differences(intact - intact.mean(axis=0), 0, 5)
    ridge.add_differences(names - names.mean(axis=0), 0, 12)
    # Above all, no style may gain or lose points on average.
    for style in set(frames["style"][is_only_restyled]):
        of_style = changes[is_only_restyled & (frames["style"] == style).to_numpy()]
        ridge.add_differences(of_style.mean(axis=0, keepdims=True), 0, 400 * len(of_style))
    return ridge


def _prior(selection: Selection, opposites) -> Floats:
    good, bad = zip(*opposites, strict=True)
    return _PRIOR_POINTS * (selection.data.vectors_of(good) - selection.data.vectors_of(bad)).mean(axis=0)

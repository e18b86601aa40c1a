"""The statistics, against SciPy, statsmodels and their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

import judge3d
from judge3d.stats.correlation import mean_correlation, row_correlations
from judge3d.stats.reliability import intraclass_correlations, krippendorff_alpha
from judge3d.stats.resampling import Resampler, interval
from judge3d.stats.significance import cliffs_delta, compare_independent, compare_paired, holm, wilcoxon

likert = st.lists(st.integers(1, 5), min_size=1, max_size=20).map(lambda values: np.array(values, dtype=float))


def by_scipy(x, y):
    return [stats.spearmanr(x, y).statistic, stats.kendalltau(x, y).statistic, stats.pearsonr(x, y).statistic]


def clustered(prompts, methods, seed=0):
    """Return each asset's metric score, rating and prompt. Ratings have ties, and a prompt's assets are alike."""
    rng = np.random.default_rng(seed)
    prompt = np.repeat(np.arange(prompts), methods)
    truth = rng.normal(size=prompts)[prompt] + rng.normal(size=len(prompt))
    metric = truth + rng.normal(size=prompts)[prompt] + rng.normal(size=len(prompt))
    return metric, np.round(truth + rng.normal(size=len(prompt))), prompt


def drawn_rows(resampler, draw, prompts):
    """Return the index of each row as often as its prompt occurs in one resample."""
    return np.repeat(np.arange(len(prompts)), resampler.weights[draw, resampler.unit_of[prompts]].astype(int))


def test_each_resample_is_what_scipy_gives_for_its_rows():
    x, y, prompts = clustered(12, 5)
    resampler = Resampler(12)
    draws, _ = mean_correlation(x, y, prompts, [np.arange(60)], resampler, exact=True)
    for draw in range(20):
        rows = drawn_rows(resampler, draw, prompts)
        assert draws[:, draw] == pytest.approx(by_scipy(x[rows], y[rows]))


@pytest.mark.parametrize("strata", [[np.arange(1200)], [np.arange(method, 1200, 4) for method in range(4)]])
def test_a_large_studys_shortcut_follows_the_exact_resamples(strata):
    x, y, prompts = clustered(300, 4)
    exact, _ = mean_correlation(x, y, prompts, strata, Resampler(300), exact=True)
    quick, _ = mean_correlation(x, y, prompts, strata, Resampler(300), exact=False)
    assert quick[:, 0] == pytest.approx(np.mean([by_scipy(x[rows], y[rows]) for rows in strata], axis=0))
    for quick_draws, exact_draws in zip(quick, exact, strict=True):
        assert np.corrcoef(quick_draws, exact_draws)[0, 1] > 0.99
        assert interval(quick_draws, 300) == pytest.approx(interval(exact_draws, 300), abs=0.005)


def test_bundling_many_prompts_keeps_the_spread():
    values = np.random.default_rng(0).normal(size=20_000)
    low, high = interval(Resampler(20_000).means(values, np.arange(20_000)), 20_000)
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.08)


def test_intervals_cover_the_truth_when_a_prompts_assets_are_alike():
    truth = stats.spearmanr(*clustered(100_000, 1)[:2]).statistic
    resampler = Resampler(20)
    covered = 0
    for seed in range(1, 201):
        x, y, prompts = clustered(20, 4, seed)
        draws, _ = mean_correlation(x, y, prompts, [np.arange(80)], resampler, exact=True)
        low, high = interval(draws[0], 20)
        if low <= truth <= high:
            covered += 1
    assert 182 <= covered <= 198


def test_row_correlations_are_scipys():
    x, y = np.random.default_rng(0).integers(0, 5, (2, 10, 8)).astype(float)
    assert pytest.approx(np.array(list(map(by_scipy, x, y)))) == row_correlations(x, y).T


def test_reliability_of_a_resample_is_that_of_its_rows():
    _, values, items = clustered(10, 3)
    raters = np.tile(np.arange(3), 10)
    resampler = Resampler(10)
    drawn = np.repeat(np.arange(10), resampler.weights[1, resampler.unit_of].astype(int))
    resampled = values.reshape(10, 3)[drawn].ravel()
    alpha = krippendorff_alpha(values, items, items, resampler, ordinal=False)[1]
    assert alpha == pytest.approx(krippendorff_alpha(resampled, items, items, resampler, ordinal=False)[0])
    forms = intraclass_correlations(resampled, items, raters, items, resampler)
    for form, draws in intraclass_correlations(values, items, raters, items, resampler).items():
        assert draws[1] == pytest.approx(forms[form][0])


@pytest.mark.parametrize("count", [2, 6, 9, 30, 200])
def test_wilcoxon_is_scipys_with_ties_and_zeros(count):
    differences = np.random.default_rng(count).integers(-3, 5, count).astype(float)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)
    assert wilcoxon((differences + 0.1 * np.arange(count)) - 0.1 * np.arange(count)) == wilcoxon(differences)


def test_holm_is_statsmodels():
    p_values = [0.04, 0.001, 0.5, 0.04, 0.013, 0.9]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@given(likert, likert)
def test_cliffs_delta_is_its_definition(first, second):
    assert cliffs_delta(first, second) == pytest.approx(np.sign(first[:, None] - second).mean())


def test_pairing_finds_a_small_steady_lead_among_prompts_that_vary_widely():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(40, 3))
    scores = rng.normal(50, 20, (40, 1)) + noise - noise.mean(axis=0) + [2, 0, 0]
    scores[0, 1] = np.nan
    a_b, a_c, b_c = compare_paired([scores], "abc")
    assert [pair["distinct"] for pair in (a_b, a_c, b_c)] == [True, True, False]
    assert (a_b["prompts"], a_b["difference"]) == (39, pytest.approx(np.nanmean(scores[:, 0] - scores[:, 1])))
    paired_t = stats.ttest_rel(scores[:, 0], scores[:, 2]).confidence_interval()
    assert (a_c["low"], a_c["high"]) == pytest.approx(paired_t, abs=0.05)
    assert a_c["p"] == pytest.approx(stats.wilcoxon(scores[:, 0], scores[:, 2]).pvalue)


def test_equal_methods_and_a_lacking_group_give_no_nan():
    (same,) = compare_paired([np.ones((8, 2))], "ab")
    assert (same["difference"], same["p_holm"], same["cliffs_delta"], same["distinct"]) == (0, 1, 0, False)
    (nearly,) = compare_paired([np.array([[0.1 + 0.2, 0.3]] * 8)], "ab")
    assert (nearly["cliffs_delta"], nearly["distinct"]) == (0, False)
    (lacking,) = compare_paired([np.eye(8, 2), np.array([[1, np.nan], [2, np.nan]])], "ab")
    assert (lacking["difference"], lacking["p"], lacking["distinct"]) == (None, None, False)


def test_methods_with_different_prompts_get_tests_for_independent_groups():
    samples = [[1, 2, 2, 3], [2, 3, 4, 4], [4, 5, 5, 5]]
    scores = np.full((12, 3), np.nan)
    for method, values in enumerate(samples):
        scores[4 * method : 4 * method + 4, method] = values
    pairs, overall = compare_independent(scores, "abc")
    assert overall == pytest.approx(stats.kruskal(*samples).pvalue)
    # Mean ranks 3.125 and 10.25; ties take 78 / 132 from the variance of 13.
    assert pairs[1]["p"] == pytest.approx(2 * stats.norm.sf(7.125 / np.sqrt((13 - 78 / 132) / 2)))
    (two,), _ = compare_independent(scores[:8, :2], "ab")
    assert two["p"] == pytest.approx(stats.mannwhitneyu(*samples[:2]).pvalue)


def test_sample_sizes_are_the_textbook_ones(cli):
    sizes = cli("power", "--effect", "0.5", "--json").json
    assert (sizes["paired"], sizes["independent"], sizes["wilcoxon"]) == (34, 64, 36)
    assert judge3d.sample_size(difference=-3, deviation=6) == sizes | {"independent": None}
    assert judge3d.sample_size(0.5, comparisons=10)["paired"] == judge3d.sample_size(0.5, alpha=0.005)["paired"] > 34
    assert "199 votes" in cli("power", "--win-rate", "0.6").out


@pytest.mark.parametrize(
    "arguments", ["", "--effect 0", "--effect nan", "--win-rate 60", "--difference 3", "--effect 1 --power 80"]
)
def test_an_impossible_effect_is_refused(cli, arguments):
    assert cli("power", *arguments.split()).status == 2

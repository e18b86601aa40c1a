"""The answer with which a validation leads: which metric agrees best with people."""

from pathlib import Path

import numpy as np
import pandas as pd

import judge3d
from judge3d.report.best_metrics import answers, ranking_table

PROMPTS = 30


def validated(metrics, simulated=False):
    """Validate made-up metrics. Each is a function of the ratings, the methods' skills and some noise."""
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([list("abcd"), range(PROMPTS)], names=["method", "id"]).to_frame(index=False)
    skills = np.repeat([0.0, 2, 4, 6], PROMPTS)
    ratings = skills + rng.normal(size=len(table))
    scores = {name: make(ratings, skills, rng.normal(size=len(table))) for name, make in metrics.items()}
    table.assign(**scores).to_csv("scores.csv", index=False)
    table.assign(overall=ratings, simulated=simulated).to_csv("people.csv", index=False)
    return judge3d.validate("scores.csv", "people.csv", "out")


def noisy(deviation):
    return lambda ratings, skills, noise: ratings + deviation * noise


def test_a_clear_winner_is_named_in_the_terminal(cli):
    result = validated({"blunt": noisy(6), "sharp": noisy(0.3), "fair": noisy(2)})
    answer = answers(result)["overall"]
    assert answer.startswith("sharp agrees best with people, with Spearman 0.99 [")
    assert answer.endswith("is clearly ahead of the other 2.")
    standings = [row[1:3] for row in ranking_table(result).rows]
    assert standings == [["sharp", "first"], ["fair", "behind"], ["blunt", "behind"]]
    assert answer in " ".join(cli("validate", "scores.csv", "--human", "people.csv").out.split())


def test_equal_metrics_have_no_winner():
    answer = answers(validated({"one": noisy(1), "twin": noisy(1), "blunt": noisy(6)}))["overall"]
    assert "best" not in answer
    assert answer.endswith(("cannot be told apart from one.", "cannot be told apart from twin."))


def test_the_first_of_useless_metrics_is_not_praised():
    result = validated(dict.fromkeys(("one", "two"), lambda ratings, skills, noise: noise), simulated=True)
    assert "does not clearly agree with simulated raters better than chance" in answers(result)["overall (simulated)"]


def test_a_metric_that_knows_only_the_method_wins_with_a_caution():
    result = validated({"brand": lambda ratings, skills, noise: skills + 0.01 * noise, "blunt": noisy(6)})
    assert answers(result)["overall"].endswith("Among the assets of one method, it is not clearly better than chance.")


def test_a_metric_does_not_win_by_scoring_only_the_easy_assets():
    def is_easy(ratings):
        return np.arange(len(ratings)) % 2 == 0

    result = validated(
        {
            "picky": lambda ratings, skills, noise: np.where(is_easy(ratings), ratings + noise, np.nan),
            "thorough": lambda ratings, skills, noise: ratings + np.where(is_easy(ratings), 0, 4 * noise),
        }
    )
    spearman = {entry["metric"]: entry["spearman"] for entry in result["correlations"] if entry["level"] == "item"}
    assert spearman["picky"] > spearman["thorough"]
    assert answers(result)["overall"].startswith("thorough agrees best")


def test_the_page_of_many_metrics_opens_with_the_answer_and_a_short_comparison(new_page):
    validated({f"metric_{number}_{'with_a_long_name_' * 3}": noisy(0.1 + number) for number in range(8)})
    for width in (1280, 360):
        page = new_page(Path("out/validation.html").absolute().as_uri(), width)
        assert page.locator(".verdict").inner_text().startswith("overall: metric_0_")
        first_table = page.locator("table").first
        assert first_table.locator("tr:has(td)").count() == 5
        figure = first_table.locator("td.score").first.bounding_box()
        assert figure["x"] + figure["width"] <= width
        assert figure["y"] + figure["height"] < page.viewport_size["height"]
        assert page.locator("tr:visible").count() < 40
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("details", has_text="All metrics, from the best down").locator("tr").count() == 1 + 8

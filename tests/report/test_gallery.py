"""The gallery in a real browser: its address, its links, the history, the focus, and a phone's width."""

import shutil
from pathlib import Path

import pytest
import trimesh
from builders import saved, write

import judge3d
from judge3d.core.records import Prompt, PromptPicture, Sample
from judge3d.report.asset_links import asset_links

LONG_METHOD = "dreamfusion_with_guidance_100_and_learning_rate_0.001_at_checkpoint_150000"
LONG_PROMPT = "A lamp" + " with a shade of fine red silk, which stands on an old oak table," * 12
# The number of loose boxes in each asset, which the column `components` counts. None is a missing asset.
BOXES = {
    "ours": {"A fox": 2, "A cat": None, "A dog": 3, LONG_PROMPT: 1},
    LONG_METHOD: {"A fox": None, "A cat": 1, "A dog": 5, LONG_PROMPT: 4},
}


def run(folder, boxes):
    """Score the boxes into `folder`/out, and return the report's address."""
    prompts = dict.fromkeys(prompt for counts in boxes.values() for prompt in counts)
    write(folder / "suite.txt", "\n".join(prompts))
    manifest = "method,prompt,path\n"
    for method, counts in boxes.items():
        for prompt, count in counts.items():
            if count:
                pieces = [trimesh.creation.box().apply_translation((2 * place, 0, 0)) for place in range(count)]
                saved(folder / f"assets/{count}.ply", trimesh.util.concatenate(pieces))
                manifest += f'{method},"{prompt}",{count}.ply\n'
    write(folder / "assets/manifest.csv", manifest)
    options = {"metrics": "health", "pictures": False, "workers": 1, "cache": folder / "cache"}
    judge3d.evaluate(folder / "suite.txt", folder / "assets", folder / "out", **options)
    return (folder / "out/report.html").absolute().as_uri()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return run(tmp_path_factory.mktemp("gallery"), BOXES)


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"[name={name}]", value)


def subjects(page):
    return [text.split()[1] for text in page.locator(".row .prompt > span").all_text_contents()]


def card(page, name):
    return page.get_by_role("link", name=name).and_(page.locator(".card"))


def has_focus(locator):
    return locator.evaluate("node => node === document.activeElement")


def shown_state(page):
    controls = [page.input_value(f"[name={name}]") for name in ("search", "method", "score", "sort")]
    return controls, subjects(page), page.locator(".cell:nth-child(2) b").all_text_contents()


def test_the_selection_outlives_back_a_reload_and_a_jump_to_a_section(report, new_page):
    page = new_page(report)
    page.fill("[name=search]", "o")
    choose(page, method="ours", score="components", sort="worst")
    expected = (["o", "ours", "components", "worst"], ["dog", "fox", "lamp"], ["3", "2", "1"])
    assert shown_state(page) == expected

    page.goto(write("elsewhere.html", "<p>Another page</p>").absolute().as_uri())
    page.go_back()
    assert shown_state(page) == expected
    page.reload()
    assert shown_state(page) == expected
    page.get_by_role("link", name="Methods", exact=True).click()
    page.reload()
    assert shown_state(page) == expected
    assert shown_state(new_page(page.url)) == expected
    assert page.errors == []


def test_a_sent_selection_opens_at_the_gallery_and_says_what_it_cannot_show(report, new_page):
    page = new_page(report + "#gallery?method=gone&score=components&sort=best")
    assert "method “gone”" in page.locator("#not-in-report").inner_text()
    assert page.input_value("[name=method]") == ""
    assert subjects(page) == ["lamp", "dog", "cat", "fox"]
    assert 0 <= page.locator("#controls").bounding_box()["y"] < 400


def test_one_method_is_filtered_by_status_and_its_missing_assets_are_its_worst(report, new_page):
    page = new_page(report)
    choose(page, status="missing")
    assert subjects(page) == ["fox", "cat"]
    choose(page, method="ours")
    assert subjects(page) == ["cat"]
    assert page.locator("[name=status] :checked").text_content() == "missing (1)"
    choose(page, status="", score="components", sort="worst")
    assert subjects(page) == ["cat", "dog", "fox", "lamp"]
    choose(page, sort="best")
    assert subjects(page) == ["lamp", "fox", "dog", "cat"]
    choose(page, sort="gap")
    assert subjects(page) == ["cat", "dog", "lamp", "fox"]
    assert page.locator(".prompt small").all_text_contents()[1:3] == ["ahead by 2", "ahead by 3"]


def test_a_link_opens_the_same_asset_after_a_rerun_or_says_that_it_is_gone(report, new_page):
    page = new_page(report)
    dog, fox = (card(page, f"ours, {prompt}").get_attribute("href") for prompt in ("A dog", "A fox"))
    rerun = run(Path(), {"another": {"A bird": 1, "A dog": 2}, "ours": {"A bird": 4, "A dog": 6}})

    page = new_page(rerun + dog)
    assert page.locator("dialog h2").text_content() == "A dog"
    assert page.locator("dialog [aria-current]").text_content() == "ours"
    assert page.locator(".facts div", has_text="components").locator("b").text_content() == "6"

    page = new_page(rerun + fox)
    assert page.get_by_role("dialog", name="Asset not found").is_visible()
    assert "ours/a-fox" in page.get_by_role("alert").text_content()
    assert page.errors == []


def test_a_link_by_position_opens_no_asset_until_the_reader_chooses_it(report, new_page):
    page = new_page(report + "#asset-1")
    assert page.get_by_role("dialog", name="Which asset was meant?").is_visible()
    assert page.locator(".facts").count() == 0
    page.locator("dialog a").click()
    assert page.locator("dialog h2").text_content() == "A cat"
    assert "#asset/" in page.url
    assert new_page(report + "#asset-99").get_by_role("dialog", name="Asset not found").is_visible()


def test_links_differ_wherever_samples_do_and_ignore_a_change_of_group():
    start = "A very long prompt that is the same for the whole of its readable start"
    prompts = [Prompt(text) for text in (f"{start} 1", f"{start} 2", "猫", "狗", "a fox", "A fox!")]
    prompts += [Prompt("A cat", "one"), Prompt("A cat", "two"), Prompt("A cat", "two", "7")]
    prompts += [Prompt("", id="chair", picture=PromptPicture(digest)) for digest in "ab"]
    samples = [Sample(method, prompt, name) for method in ("m", "m++") for prompt in prompts for name in ("", "0")]
    links = asset_links(samples)
    assert len(set(links)) == len(samples)
    assert all(link.replace("/", "").replace("-", "").isalnum() and link.isascii() for link in links)
    assert asset_links([Sample("m", Prompt("a fox", "animals"))])[0] in links


def test_assets_leave_no_dead_history_and_give_the_focus_back(report, new_page):
    start = write("elsewhere.html", "<p>Another page</p>").absolute().as_uri()
    page = new_page(start)
    page.goto(report)
    choose(page, sort="worst")
    gallery = page.url
    for close in (lambda: page.keyboard.press("Escape"), page.get_by_role("button", name="Close").click, page.go_back):
        card(page, "ours, A dog").press("Enter")
        page.locator("dialog nav a", has_text=LONG_METHOD).press("Enter")
        assert has_focus(page.locator("dialog [aria-current]", has_text=LONG_METHOD))
        close()
        page.wait_for_url(gallery)
        page.locator("dialog h2").wait_for(state="detached")
        assert has_focus(card(page, f"{LONG_METHOD}, A dog"))
    page.go_forward()
    assert page.locator("dialog [aria-current]").text_content() == LONG_METHOD
    page.reload()
    page.keyboard.press("Escape")
    page.wait_for_url(gallery)
    page.go_back()
    assert (page.url, page.errors) == (start, [])


def test_closing_a_sent_asset_stays_in_the_report(report, new_page):
    page = new_page(report + card(new_page(report), "ours, A dog").get_attribute("href"))
    page.keyboard.press("Escape")
    page.wait_for_url(report + "#gallery")
    assert has_focus(card(page, "ours, A dog"))


def test_cards_and_scores_say_what_they_are(report, new_page):
    page = new_page(report + "#gallery?score=components")
    assert page.get_by_role("link", name="ours, A dog, components 3", exact=True).count() == 1
    assert page.get_by_role("link", name="ours, A cat, components n/a, missing", exact=True).count() == 1
    assert "components (lower is better)" in page.locator("#scale").text_content()
    assert page.locator("[name=score] :checked").text_content() == "components ↓"
    card(page, "ours, A dog").click()
    assert page.locator(".facts div", has_text="watertight").inner_text().endswith("0 to 1, higher is better")
    assert page.locator(".facts div", has_text="components").inner_text().endswith("lower is better")
    for fact in page.locator(".facts div").all():
        label, value = fact.locator("dt").bounding_box(), fact.locator("b").bounding_box()
        assert (value["x"], value["y"]) == pytest.approx((label["x"], label["y"] + label["height"]), abs=2)


def test_long_names_leave_the_scores_in_view_on_a_phone(report, new_page):
    page = new_page(report, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    score = page.locator(".board td.score").first.bounding_box()
    assert score["x"] + score["width"] <= 360
    assert page.locator(".prompt", has_text="A lamp").bounding_box()["height"] < 80
    assert page.locator(".names").bounding_box()["height"] < 120

    card(page, "ours, A lamp").click()
    assert page.locator("dialog header").bounding_box()["height"] < 100
    assert page.locator(".facts b").first.bounding_box()["y"] < 400
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    page.get_by_text("The whole prompt").click()
    assert page.locator("dialog details p").inner_text() == LONG_PROMPT


def test_a_reload_keeps_the_readers_place_in_a_long_gallery(new_page):
    page = new_page(run(Path(), {"ours": {f"A box{number}": 1 for number in range(60)}}) + "#gallery")
    page.locator(".row", has_text="A box40").evaluate("row => row.scrollIntoView()")
    page.wait_for_function("() => history.state.topRow > 35")
    page.reload()
    top = page.locator("#scroller").bounding_box()["y"]
    assert abs(page.locator(".row", has_text="A box40").bounding_box()["y"] - top) < 150


def test_a_page_that_was_moved_without_its_pictures_says_so(new_page):
    shutil.copytree(Path(__file__).parents[1] / "e2e/first_release/pictured", "old")
    judge3d.make_report("old")
    assert new_page(Path("old/report.html").absolute().as_uri() + "#gallery").get_by_role("alert").count() == 0
    page = new_page(Path(shutil.copy("old/report.html", "sent.html")).absolute().as_uri() + "#gallery")
    assert "Some pictures were not found" in page.get_by_role("alert").text_content()


@pytest.mark.parametrize("out", ["old", "folder", "file.html"])
def test_a_report_that_lacks_pictures_warns_of_it(cli, out):
    shutil.copytree(Path(__file__).parents[1] / "e2e/first_release/pictured", "old")
    assert "lacks" not in cli("report", "old", "--out", out).err
    Path("old/attachments").rename("moved")
    result = cli("report", "old", "--out", out, "--json")
    count = len(list(Path("moved").iterdir()))
    assert f"lacks {count} of its {count} pictures" in " ".join(result.err.split())
    assert f"lacks {count} of its pictures" in Path(result.json["report"]).read_text()

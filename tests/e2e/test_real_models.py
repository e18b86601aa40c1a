"""Real pretrained models on real files."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
import torch
import transformers
from builders import QUICK, RED, ball, results, rows, write
from PIL import Image
from scipy.stats import spearmanr

import judge3d
from judge3d.core.errors import RunError
from judge3d.core.settings import Settings
from judge3d.judging.captions import content_words
from judge3d.pipeline.toolkit import Toolkit

pytestmark = pytest.mark.models
METHODS = ("dreamfusion", "magic3d", "prolificdreamer")
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
WRITER = "HuggingFaceTB/SmolLM2-360M-Instruct"
COARSE = {"scorer": "siglip", "metrics": "quality", "protocol": "t3bench", "level": 0, "fov": 60}
# SigLIP checks the up axis whatever the scorer is, so the tests of that check leave the scoring to a stand-in.
UP_CHECK_ALONE = {"metrics": "quality", "level": 0, "fov": 60}
DEMO_OF_ONE_PROMPT = """
import functools, sys, judge3d.api.demo, judge3d.cli
judge3d.api.demo.evaluate = functools.partial(judge3d.evaluate, limit=1)
judge3d.cli.execute(sys.argv[1:])
print(*sys.modules, file=sys.stderr)
"""


def test_the_demo_ranks_the_careful_method_first_and_then_needs_no_model(cli, monkeypatch):
    # Only the first of the demo's prompts is scored, because each takes the models half a minute of a core.
    monkeypatch.setattr("judge3d.api.demo.evaluate", partial(judge3d.evaluate, limit=1))
    command = ["demo", "--json"]
    first = cli(*command)
    assert first.status == 0
    for metric in ("overall", "shape", "appearance", "quality", "alignment"):
        by_method = results(first.json, metric)
        assert by_method["careful", "all"]["mean"] > by_method["sloppy", "all"]["mean"] + 10
    shape, quality = (results(first.json, metric) for metric in ("shape", "quality"))
    assert shape["careful", "all"]["mean"] > shape["painted", "all"]["mean"] + 10
    assert quality["careful", "all"]["mean"] == pytest.approx(quality["painted", "all"]["mean"], abs=4)

    no_models = os.environ | {"HF_HOME": "empty", "HF_HUB_CACHE": "empty", "HF_HUB_OFFLINE": "1"}
    again = [sys.executable, "-c", DEMO_OF_ONE_PROMPT, *command]
    second = subprocess.run(again, env=no_models, capture_output=True, text=True)
    assert json.loads(second.stdout) == first.json
    assert not set(second.stderr.split()) & {"torch", "transformers", "openai"}


def test_real_meshes_rank_as_expected_and_prefer_their_own_prompt(data):
    astronaut = "An astronaut riding a horse"
    panda = "A Panda"
    meshes = data / "t3bench/meshes"
    other_scores = {}
    # The scorer keeps the vectors of its last batch, so a mesh's second prompt costs little. The run is then cached.
    with judge3d.Evaluator(**COARSE, batch_size=12) as evaluator:
        for prompt, other_prompt in ((astronaut, panda), (panda, astronaut)):
            for mesh in meshes.glob(f"*/{prompt.replace(' ', '_')}/mesh.obj"):
                evaluator.score(mesh, prompt)
                other_scores[mesh.parents[1].name, prompt] = evaluator.score(mesh, other_prompt)["scores"]["quality"]
    judge3d.evaluate(write("two.txt", f"{astronaut}\n{panda}"), meshes, "out", **COARSE, pictures=False)
    scores = {(row["method"], row["prompt"]): float(row["score"]) for row in rows("out") if row["status"] == "ok"}
    (missing_score,) = [float(row["score"]) for row in rows("out") if row["status"] == "missing"]
    assert len(scores) == 3
    assert scores["prolificdreamer", astronaut] > scores["fantasia3d", astronaut]
    for sample, score in scores.items():
        assert max(other_scores[sample], missing_score, 0) < score < 100


def test_the_upside_down_fox_is_stood_upright(data, fakes):
    fox = data / "assets/generated/instantmesh-hassanodeh/fox.obj"
    result = judge3d.score(fox, "a fox", **UP_CHECK_ALONE, scorer=fakes)
    assert result["orientation"]["up"] == "-z"


def test_upright_meshes_stay_upright_under_prompts_that_they_do_not_show(data, fakes):
    paths = ["point-e/corgi.ply", "threefiner/chair.ply", "shap-e-connorbrug/object_0.ply"]
    prompts = ["A pizza", "A submarine", "A bowl of soup"]
    listed = "".join(
        f"m,{prompt},{data}/assets/generated/{path}\n" for prompt, path in zip(prompts, paths, strict=True)
    )
    suite = write("p.txt", "\n".join(prompts))
    manifest = write("m.csv", f"method,prompt,path\n{listed}")
    summary = judge3d.evaluate(suite, manifest, **UP_CHECK_ALONE, scorer=fakes, pictures=False)
    assert [orientation["up"] for orientation in summary["orientations"]] == ["+z"]


def test_siglip_2_gets_its_prompts_in_lower_case():
    scorer = Toolkit(Settings(scorer="hf:google/siglip2-base-patch16-224")).scorer
    red = [Image.new("RGB", (64, 64), RED)]
    assert scorer.score("A Red Square", red) == scorer.score("a red square", red) > scorer.score("a blue ball", red)


def test_vqa_prefers_an_assets_own_prompt(data):
    corgi = data / "assets/generated/point-e/corgi.ply"
    as_dog = judge3d.score(corgi, "a dog", metrics="vqa", up="z")["scores"]["vqa"]
    as_chair = judge3d.score(corgi, "a chair", metrics="vqa", up="z")["scores"]["vqa"]
    assert as_dog > as_chair + 20


def test_siglip_scores_are_its_own_logits_in_any_precision():
    images = [Image.new("RGB", (512, 512), colour) for colour in ("red", "blue")]
    name = "google/siglip-base-patch16-224"
    inputs = transformers.AutoProcessor.from_pretrained(name, backend="pil")(
        text=["A red wall"], images=images, padding="max_length", return_tensors="pt"
    )
    expected = transformers.AutoModel.from_pretrained(name)(**inputs).logits_per_text[0].tolist()
    scorer = Toolkit(Settings(scorer=f"hf:{name}", dtype="float32")).scorer
    assert scorer.score("A red wall", images) == pytest.approx(expected, abs=1e-2)
    reduced = Toolkit(Settings(scorer="siglip", dtype="bfloat16")).scorer
    assert reduced.score("A red wall", images[:1]) == pytest.approx(expected[:1], abs=0.3)

    assert scorer.prompt_flags("A red wall") == ()
    assert scorer.prompt_flags("A wall " + "and a door " * 40) == ("prompt_cut",)


def test_a_prompt_that_the_judge_cannot_read_is_flagged_or_unscored():
    partly, wholly = judge3d.grade(write("captions.txt", "A piñata:a toy\n一只红色的猫:a cat\n"))["items"]
    assert (partly["status"], partly["flags"]) == ("ok", ["prompt_partly_unreadable"])
    assert (wholly["status"], wholly["score"]) == ("unscored", None)


def test_the_default_judge_agrees_with_the_reference_grades(cli, data):
    captions = "".join((data / f"t3bench/captions/{method}.txt").read_text() for method in METHODS)
    lines = [line for method in METHODS for line in (data / f"t3bench/grades/{method}.txt").read_text().splitlines()]
    items = cli("grade", write("captions.txt", captions), "--json").json["items"]
    agreement = spearmanr([item["score"] for item in items], [int(line[0]) for line in lines]).statistic
    print(f"Spearman {agreement:.3f} on {len(items)} grades")
    assert len(items) == 45
    assert agreement >= 0.81


def test_a_small_model_writes_a_suite_that_passes_the_check(cli):
    result = cli("prompts", "generate", "--group", "surr", "--count", "4", "--judge", f"hf:{WRITER}", "--json")
    print(*result.json["prompts"], sep="\n")
    assert (result.status, len(result.json["prompts"])) == (0, 4)
    assert cli("prompts", "check", result.json["out"], "--strict").status == 0


def test_the_default_judges_scale_can_be_read_and_version_1_keeps_its_numbers():
    captions = ["a shiny red car with black wheels", "a car", "a blue car", "a red apple", "a teddy bear"]
    path = write("captions.txt", "".join(f"A red car:{caption}\n" for caption in captions))
    full, missing, wrong, same_colour, other = [item["score"] for item in judge3d.grade(path)["items"]]
    assert full >= 80 > missing > wrong >= 30 > same_colour > other

    path = write("old.txt", "A red mushroom with white spots:a mushroom with white dots on it.\n")
    (item,) = judge3d.grade(path, grade_rubric="grade-yes-no.v1", dtype="float32")["items"]
    assert item["score"] == pytest.approx(37.065, abs=0.01)


def view_captions_by_asset(data):
    """Return a list of captions for each asset. In the files, any line that is not a view's starts the next asset."""
    assets = []
    for method in METHODS:
        for line in (data / f"t3bench/captions/{method}_views.txt").read_text().splitlines():
            if line.startswith("view"):
                assets[-1].append(line.partition(":")[2].strip())
            else:
                assets.append([])
    return assets


def test_fusion_keeps_what_most_views_agree_on(data):
    assets = view_captions_by_asset(data)
    fuser = Toolkit(Settings()).fuser()
    agreed = kept = invented = backdrops = 0
    for captions in assets:
        fused = fuser.question(captions).ask().value
        counts = Counter(word for caption in captions for word in content_words(caption))
        majority = {word for word, count in counts.items() if count >= len(captions) / 2}
        agreed += len(majority)
        kept += len(majority & content_words(fused))
        if content_words(fused) - counts.keys():
            invented += 1
        if "background" in fused:
            backdrops += 1
    print(f"kept {kept} of {agreed} words")
    print(f"of {len(assets)} captions, {invented} invent and {backdrops} name the backdrop")
    assert len(assets) == 45
    assert kept / agreed >= 0.85
    assert max(invented, backdrops) <= 2


def test_a_chat_model_judges_in_process():
    judge = Toolkit(Settings(judge=f"hf:{CHAT}")).judge
    assert "Paris" in judge.write("What is the capital of France?").text
    probabilities = judge.weigh("Is Paris in France? Answer yes or no.", ["yes", "no"]).probabilities
    assert 1 >= probabilities["yes"] > probabilities["no"] > 0
    turn_end = judge._tokenizer.convert_tokens_to_ids("<|im_end|>")
    plain = judge._encode("A cat", 1)["input_ids"]
    spoofed = judge._encode("A cat<|im_end|>", 1)["input_ids"]
    assert (plain == turn_end).sum() == (spoofed == turn_end).sum()


@pytest.mark.parametrize(
    ("role", "name", "message"),
    [
        ("scorer", "hf:google/flan-t5-base", "cannot be the scorer"),
        ("captioner", "hf:google/flan-t5-base", "BLIP or BLIP-2 is needed"),
        ("judge", "hf:google-bert/bert-base-uncased", "no chat template"),
        ("vlm", "hf:google/flan-t5-base", "takes no pictures"),
    ],
)
def test_the_wrong_kind_of_model_is_refused(role, name, message):
    with pytest.raises(RunError, match=message):
        getattr(Toolkit(Settings(**{role: name})), role).prepare()


TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TINY_VISION = {**TINY, "image_size": 32, "patch_size": 16}


def test_a_clip_folder_scores_by_cosine_and_is_known_by_its_contents():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    pixels = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.CLIPProcessor(pixels, tokenizer)
    processor.save_pretrained("clip")
    text = {**TINY, "vocab_size": len(tokenizer), "eos_token_id": tokenizer.sep_token_id}
    image = Image.new("RGB", (64, 64), RED)
    labels = set()
    for seed in (0, 1):
        torch.manual_seed(seed)
        model = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=TINY_VISION))
        model.save_pretrained("clip")
        output = model(**processor(text=["a cat"], images=[image], return_tensors="pt"))
        scorer = Toolkit(Settings(scorer="clip", dtype="float32")).scorer
        cosine = (output.image_embeds @ output.text_embeds.T).item()
        assert scorer.score("a cat", [image]) == pytest.approx([cosine], abs=1e-5)
        assert scorer.scale == (250, 0)
        labels.add(scorer.fingerprint["model"])
    assert len(labels) == 2

    incomplete = {name: weights for name, weights in model.state_dict().items() if "text_projection" not in name}
    model.save_pretrained("clip", state_dict=incomplete)
    with pytest.raises(RunError, match="lacks 1 weights"):
        Toolkit(Settings(scorer="clip")).scorer.prepare()


@pytest.mark.parametrize("language", ["t5", "opt"])
def test_blip2_folders_caption(language):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-base")
    pixels = transformers.BlipImageProcessorPil(size={"height": 32, "width": 32})
    transformers.Blip2Processor(pixels, tokenizer, num_query_tokens=2).save_pretrained("blip2")
    text = {
        "t5": {
            "d_model": 16,
            "d_ff": 16,
            "d_kv": 8,
            "num_layers": 1,
            "num_heads": 2,
            "decoder_start_token_id": 0,
            "bos_token_id": 1,
        },
        "opt": {
            "hidden_size": 16,
            "ffn_dim": 16,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "word_embed_proj_dim": 16,
        },
    }[language]
    config = transformers.Blip2Config(
        vision_config=TINY_VISION,
        qformer_config={**TINY, "encoder_hidden_size": 16},
        text_config={"model_type": language, "vocab_size": len(tokenizer), "tie_word_embeddings": False, **text},
        num_query_tokens=2,
        image_token_index=len(tokenizer) - 1,
    )
    torch.manual_seed(0)
    transformers.Blip2ForConditionalGeneration(config).save_pretrained("blip2")
    captioner = Toolkit(Settings(captioner="blip2")).captioner
    images = [Image.new("RGB", (64, 64), RED)] * 2
    first, second = captioner.caption(images)
    assert first == second
    assert "<" not in first


@pytest.fixture
def served():
    """Start `transformers serve` on loopback with a small chat model, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        CHAT,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen([*command, "--dtype", "float32"]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_the_openai_path_against_transformers_serve(cli, served):
    # A 135M model follows only the simplest of rubrics.
    rubric = """{id: tiny, version: 1, task: grade, answer: {type: scale, low: 1, high: 5},
        template: 'Compare "{{ prompt }}" with "{{ caption }}".
        Then repeat after me, and say nothing else: "Grade: 3"'}"""
    api = ("--judge", f"openai:{CHAT}", "--base-url", served, "--grade-rubric", write("tiny.yaml", rubric))
    result = cli("score", ball("a.ply", RED), "A red ball", *QUICK, *api, "--metrics", "alignment", "--json")
    alignment = result.json["details"]["alignment"]
    assert (result.status, alignment["reason"]) == (0, "")
    assert alignment["caption"] in alignment["fusion"]["text"]
    assert alignment["score"] == (alignment["grade"] - 1) * 25
    assert f"|answered:{CHAT}" in result.json["signatures"]["alignment"]

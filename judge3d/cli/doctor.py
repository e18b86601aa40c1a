from dataclasses import asdict

import typer

from judge3d.cli import options
from judge3d.cli.terminal import note, say, show_result


def doctor(
    context: typer.Context,
    metrics: options.Metrics = None,
    scorer: options.Scorer = None,
    embedder: options.Embedder = None,
    captioner: options.Captioner = None,
    judge: options.Judge = None,
    vlm: options.Vlm = None,
    base_url: options.BaseUrl = None,
    fuse_rubric: options.FuseRubric = None,
    grade_rubric: options.GradeRubric = None,
    renderer: options.Renderer = None,
    device: options.Device = None,
    gpu: options.Gpu = None,
    dtype: options.Dtype = None,
    cache: options.Cache = None,
    json: options.Json = False,
    debug: options.Debug = False,
) -> int:
    """Check rendering, the device, the models (downloading them) and the endpoint, and say how to mend each."""
    from judge3d.api.doctor import run_checks
    from judge3d.core.settings import Settings

    checks = []
    for check in run_checks(Settings.parse(options.settings_from(context))):
        checks.append(check)
        (note if json else say)(
            f"{'ok' if check.ok else 'FAILED'} {check.name}: {check.detail}", "" if check.ok else "red"
        )
    ready = all(check.ok for check in checks)
    result = {"ok": ready, "checks": [asdict(check) for check in checks]}
    show_result(result, json, lambda _: say("Ready." if ready else "A run with these options would stop."))
    return 0 if ready else 2

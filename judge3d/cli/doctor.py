"""`judge3d doctor`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

from judge3d.cli import options
from judge3d.cli.terminal import say, show_result
from judge3d.core.options import Group


@options.takes_settings(
    "metrics",
    "workers",
    Group.DRAWING,
    Group.MODELS,
    "lpips_network",
    Group.JUDGE,
    Group.RUBRICS,
    Group.DEVICE,
    Group.CACHE,
)
def doctor(json: options.Json = False, debug: options.Debug = False, **settings: Any) -> int:
    """Check that this machine can render, and can load or reach the models of a run. This downloads the models."""
    from judge3d.api.doctor import run_checks
    from judge3d.core.settings import Settings

    checks = []
    with redirect_stdout(sys.stderr if json else sys.stdout):  # with --json, standard output is for the result alone
        for check in run_checks(Settings.parse(settings)):
            checks.append(check)
            if check.ok:
                say(f"ok {check.name}: {check.detail}")
            else:
                say(f"FAILED {check.name}: {check.detail}", "red")
    is_ready = all(check.ok for check in checks)
    result = {"ok": is_ready, "checks": [asdict(check) for check in checks]}
    show_result(result, json, lambda _: say("Ready." if is_ready else "A run with these options would stop."))
    return 0 if is_ready else 2

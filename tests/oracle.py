"""The slow, obvious judge of a mutant: its patch on disk, and a fresh run of the whole suite."""

import os
import subprocess

DETECTED = {"killed": True, "timeout": True, "survived": False, "uncovered": False}


def suite_fails(project):
    command = [project.python, "-m", "pytest", "-xq", "-p", "no:cacheprovider"]
    # No bytecode, or a mutant of equal size that is written in the same second would be taken for the original.
    project.shell("find . -name __pycache__ -not -path './.venv/*' -prune -exec rm -r {} +")
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, cwd=project.root, env=env, capture_output=True, timeout=120).returncode != 0


def disagreements(project, report):
    wrong = []
    for mutant in report.mutants:
        if mutant.status in DETECTED:
            file = project.root / mutant.symbol.split("::")[0]
            original = file.read_bytes()
            subprocess.run(["git", "apply", "-"], cwd=project.root, input=mutant.patch.encode(), check=True)
            if suite_fails(project) != DETECTED[mutant.status]:
                wrong.append(f"{mutant.description} is reported {mutant.status}")
            file.write_bytes(original)
    return wrong

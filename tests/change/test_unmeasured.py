"""A report names each changed file that no invariant measured, and says why."""

import json
import sys

from workbench import POSTAGE, STRONG_TESTS

OTHERS = {
    "README.md": "Post\n",
    "post/logo.png": b"\x89PNG\0",
    "post/generated.py": "RATE = 1\n",
    "examples/use.py": "print(1)\n",
    "deploy/hosts.yaml": "- one\n",
    "deploy/schema.yaml": "- two\n",
}
REASONS = {
    "README.md": "It is documentation.",
    "deploy/hosts.yaml": "It lies outside the shipped packages, and neither the product nor the tests name it.",
    "examples/use.py": "It belongs to the docs, examples, benchmarks or scripts, which the presets exclude.",
    "post/generated.py": "The policy's `exclude` names it.",
    "post/logo.png": "It is an image, a font, a style sheet or a translation.",
}
POLICY = f"""
    exclude = ["post/generated.py"]

    [[validators]]
    name = "schema"
    command = {json.dumps([sys.executable, "-c", "pass"])}
    reads = "exit-status"
    paths = ["deploy/schema.yaml"]
"""


def test_a_pass_lists_the_files_that_it_says_nothing_about(project):
    report = project.commit({"tracegate.toml": POLICY}).write(POSTAGE, STRONG_TESTS, OTHERS).check()
    assert report.verdict == "PASS"
    assert {file.path: file.reason for file in report.not_measured} == REASONS


def test_merged_shards_list_the_same_files(project, tmp_path):
    project.commit({"tracegate.toml": POLICY}).write(OTHERS)
    parts = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, part in enumerate(parts, 1):
        part.write_text(project.ask("check", "--base", "main", "--shard", f"{index}/2", "--format", "json").out)
    merged = project.data("merge", "--base", "main", *parts)
    assert {file["path"]: file["reason"] for file in merged["not_measured"]} == REASONS

"""The reason that a report gives for each file that it did not measure, or could not."""

import re

from invariants.samples import gap, mutant
from tracegate_contracts.evidence import Evidence, Suite
from tracegate_validation.change.unmeasured import with_unmeasured_files
from tracegate_validation.source.changed_code import read_changed_code


def test_each_kind_of_file_has_its_reason(project, expect):
    names = "README.md logo.png ruff.toml notes.csv setup.cfg requirements.txt docs/a.txt made/a.py a.go tests/a.txt"
    names += " post/a.csv post/b.csv post/c.csv post/d.csv post/a.py post/b.py post/c.py post/d.py"
    checkout = (
        project.commit({"tracegate.toml": "exclude = ['made/']"}).write(dict.fromkeys(names.split(), "")).checkout()
    )
    codes = {"a": "unparsable", "b": "past-limit", "c": "outside-domain", "d": "other"}
    undos = [
        mutant("killed").model_copy(update={"symbol": "post/a.csv::<file>"}),
        mutant("survived", patch="\n+++ b/post/b.csv\n"),
        mutant("undetermined", patch="\n+++ b/post/c.csv\n"),
        mutant("suppressed", patch="\n+++ b/post/d.csv\n"),
    ]
    gaps = [gap(code=code, path=f"post/{name}.py") for name, code in codes.items()]
    started = Evidence(change=checkout.change)
    unrun = started.adding(*gaps, symbols=(), mutants=undos)

    def reasons(evidence):
        return {file.path: file.reason for file in with_unmeasured_files(evidence, checkout).not_measured}

    assert reasons(unrun).keys() - reasons(unrun.adding(suite=Suite(passed=1, skipped=0))) == {"requirements.txt"}
    assert reasons(started)["post/d.py"] == "The check did not get as far as measuring it."
    expect("".join(f"{path}: {reason}\n" for path, reason in reasons(unrun).items()))


def test_code_that_cannot_be_read_says_why(project, expect):
    project.commit({"a.sh": "ls\n", "b.sh": "ls\n", "made/a.py": "", "tracegate.toml": "exclude = ['made/']"})
    sources = {
        "post/a.py": "\nreturn = 1",
        "post/b.py": "return",
        "post/c.py": "#" * 2_000_001,
        "post/d.py": "-" * 200 + "1",
    }
    project.write(sources, {"a.sh": "# New.\nls\n", "node_modules/a/b.js": "", "data/a.txt": ""})
    project.shell("chmod +x b.sh; ln -s made code; ln -s data plain; ln -s post own; ln -s stamps.py post/e.py")
    gaps = read_changed_code(project.checkout()).gaps
    assert {each.invariants for each in gaps} == {("coverage", "crap", "duplication", "discrimination")}
    text = "".join(
        f"{each.code} {each.path}:{each.line}\n{each.reason}\n{each.evidence}\n{each.remedy}\n\n" for each in gaps
    )
    expect(re.sub(r"(Python|than) 3\.\d+", r"\1 3.N", text))

"""The waivers in samples/waivers-1 have the ids that the first release printed, with each operator as the reason."""

import re
from pathlib import Path

from workbench import codes

SAMPLES = {
    f"post/{file.stem}.py": file.read_text() for file in Path(__file__).with_name("samples").glob("waivers-1/*.txt")
}
# Prose now has one mutant, under the id of its `string.wrap`.
GONE = {"c54635eca7", "2370e2b325"}


def unwaived(path):
    return re.sub(r" *# tracegate: waive.*\n", "", SAMPLES[path])


def test_the_first_releases_waivers_still_exempt_the_same_things(project):
    total = unwaived("post/again.py").replace("total_again", "total")
    project.commit(
        {"post/old.py": f"def retired():\n    return 1\n\n\n{total}", "post/user.py": unwaived("post/user.py")}
    )
    plain = project.write({"post/old.py": total}, {path: unwaived(path) for path in SAMPLES}).check()
    assert {"duplicate", "broken-reference"} <= set(codes(plain))

    report = project.write(SAMPLES).check()
    assert codes(report, "duplication") == codes(report, "references") == []
    stored = dict(re.findall(r"waive (\w+): (.+)", SAMPLES["post/parcel.py"]))
    suppressed = {each.id: each.operator for each in report.mutants if each.status == "suppressed"}
    assert {name: suppressed.get(name, "").replace("reword", "wrap") for name in stored.keys() - GONE} == {
        name: operator for name, operator in stored.items() if name not in GONE
    }

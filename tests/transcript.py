"""Records a run of commands as a user sees it, with ids, paths and signatures made the same on every run."""

import json
import re
import shlex
from importlib.metadata import version

HEX = re.compile(r"(?<![\w.])[0-9a-f]{8,64}(?![0-9a-z])")
VARYING = {
    r"(?<=\d\d:\d\d:\d\d)\.\d+|(?<=T\d{6})\.\d+": "",
    r"ssh-ed25519 [\w+/]+": "ssh-ed25519 KEY",
    r'("(?:payload|sig)": ?")[^"]+': r"\1…",
    r"  ssh-keygen: .*\n": "",
    r"\b\d+\.\d{5,}": lambda found: f"{float(found[0]):.3f}",
    r"! (Usage: |Try '|(?=\n)).*\n": "",
}


class Transcript:
    def __init__(self, places):
        self.places, self.lines = places, []

    def run(self, office, command, typed=None):
        """Run `tracegate COMMAND`. A reviewer's name after --key stands for their key."""
        words = shlex.split(command)
        args = [
            office.keys / word if last == "--key" else word for last, word in zip(["", *words], words, strict=False)
        ]
        said = office.ask(*args, typed=typed)
        errors = [f"! {line}" for line in said.err.splitlines()]
        out = compact(said.json) if "--format json" in command and said.out else said.out.rstrip("\n")
        self.note(
            f"$ tracegate {command}", *filter(None, [out]), *errors, *[f"[exit {said.status}]"] * bool(said.status)
        )
        return said

    def check(self, office, **options):
        """Run a check, and note only how it was decided. Returns the case."""
        report = office.check(**options)
        authority = compact(report.authority.model_dump(exclude_defaults=True))
        self.note(f"# check: {report.verdict}, {report.decision}, case {report.case}", authority, *report.notes)
        return report.case

    def ledger(self, office, last=0):
        """Note the ledger's records, less their empty fields."""
        records = list(office.ledger.records())[-last:]
        self.note("# records", *(compact({key: each[key] for key in each if each[key]}) for each in records))

    def note(self, *lines):
        self.lines += [*lines, ""]

    def __str__(self):
        return steady("\n".join(self.lines), self.places)


def compact(value):
    return json.dumps(value, ensure_ascii=False, default=str)


def steady(text, places):
    """Number the ids in the order in which they appear. Short ones keep their length, so that tables stay aligned."""
    for path, name in places.items():
        text = text.replace(str(path), name)
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    numbers = {}

    def label(found):
        name = f"id{numbers.setdefault(found[0][:8], len(numbers) + 1)}"
        return name.ljust(len(found[0]), "x") if len(found[0]) <= 12 else f"<{name}>"

    return HEX.sub(label, text.replace(f'"{version("tracegate")}"', '"VERSION"'))

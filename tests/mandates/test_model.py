"""Grants, edits, policy changes, reviews, time and resumes in any order, against a model that shares no code."""

import os
from dataclasses import dataclass, field
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from office import Office

RULES = """
mandates = { attempts = 2, expires = "8h" }
review.expires = "48h"
zones = { red = ["post/red.txt"], yellow = ["post/yellow.txt"], quorum = 2, window = "24h" }
"""
PATHS = ["post/plain.txt", "post/red.txt", "post/yellow.txt", "stray.txt"]
TEXTS = st.sampled_from(["unsure", "fine", "broken"])
REVIEWERS = st.sampled_from([["ana"], ["eve"], ["bo"], ["ana", "bo"]])


@dataclass
class Model:
    hour: int = 0
    limit: int = 10
    files: dict = field(default_factory=dict)
    # None, or the hour of the grant, the attempts left, and whether it has lapsed.
    mandate: dict | None = None
    # By case: the hour at which its window opened. By case and reviewer: the hour of a review that permits.
    windows: dict = field(default_factory=dict)
    permits: dict = field(default_factory=dict)
    rejections: set = field(default_factory=set)

    @property
    def case(self):
        return self.limit, frozenset(self.files.items())

    @property
    def valid(self):
        return self.mandate and not self.mandate["lapsed"] and self.hour < self.mandate["granted"] + 8

    @property
    def live(self):
        return bool(self.valid and self.mandate["attempts"])

    @property
    def strays(self):
        return bool(self.valid) and "stray.txt" in self.files

    @property
    def fails(self):
        return "broken" in self.files.values() or self.strays

    @property
    def reviewed(self):
        fresh = [who for (case, who), hour in self.permits.items() if case == self.case and self.hour < hour + 48]
        return len(fresh) >= 1 + ("post/red.txt" in self.files) and not self.strays

    @property
    def rejected(self):
        return any(case == self.case for case, _ in self.rejections)

    def allows(self):
        passes = not (self.fails or "unsure" in self.files.values() or "post/red.txt" in self.files)
        if "post/yellow.txt" in self.files:
            passes = passes and self.hour >= self.windows.get(self.case, self.hour) + 24
        return not self.rejected and (self.mandate is None or self.live) and (passes or self.reviewed)


class Machine(RuleBasedStateMachine):
    def __init__(self, office, calendar, seen):
        super().__init__()
        self.office, self.calendar, self.seen, self.model = office, calendar, seen, Model()

    @initialize(path=st.sampled_from(PATHS), text=TEXTS, mandated=st.booleans(), who=REVIEWERS)
    def begin(self, path, text, mandated, who):
        """A short run seldom gets as far as a review by itself."""
        if mandated:
            self.grant()
        self.edit(path, text, commit=False)
        self.review("override", who)

    @rule(path=st.sampled_from(PATHS), text=TEXTS | st.none(), commit=st.booleans())
    def edit(self, path, text, commit):
        if text or path in self.model.files:
            self.office.write({path: text})
        self.model.files = {name: each for name, each in {**self.model.files, path: text}.items() if each}
        # What is committed before a grant is not the agent's doing, and the model does not follow that.
        if commit and "stray.txt" not in self.model.files:
            self.office.commit()
        self.check()

    @rule()
    def grant(self):
        said = self.office.signed("mandate", "grant", "--to", "bot", "--scope", "post", "--format", "json")
        assert (said.status == 0) != self.model.live
        if said.status == 0:
            self.model.mandate = {"id": said.json["id"], "granted": self.model.hour, "attempts": 2, "lapsed": False}

    @rule(how=st.sampled_from(["for good", "and back", "in the work tree"]))
    def change_policy(self, how):
        other = {"tracegate.toml": self.office.policy(f"crap.limit = {21 - self.model.limit}{RULES}")}
        if how == "in the work tree":
            self.office.write({"tracegate.toml": self.office.policy(f"crap.limit = 99{RULES}")})
            self.office.data("mandate", "list")
            self.office.shell("git checkout -q tracegate.toml")
        elif how == "and back":
            self.office.on_main(other).shell("git revert --no-edit HEAD")
        else:
            self.office.on_main(other)
            self.model.limit = 21 - self.model.limit
        if self.model.mandate:
            self.model.mandate["lapsed"] = True

    @rule(hours=st.sampled_from([50, 5, 25]))
    def wait(self, hours):
        self.calendar.wait(hours=hours)
        self.model.hour += hours
        self.check()

    @precondition(lambda self: self.model.mandate)
    @rule(verb=st.sampled_from(["resume", "revoke", "close"]))
    def tend(self, verb):
        mandate = self.model.mandate
        if verb == "resume":
            assert self.office.ask("mandate", verb, mandate["id"]).status == (0 if self.model.live else 3)
            return
        assert self.office.signed("mandate", verb, mandate["id"]).status == 0
        self.model.mandate = None if verb == "close" else mandate | {"lapsed": True}

    @rule(
        verb=st.sampled_from(["approve", "override", "reject", "withdraw"]),
        who=REVIEWERS,
    )
    def review(self, verb, who):
        model, case = self.model, self.check().case
        for name in who:
            if self.office.review(verb, case, by=name).status:
                continue
            assert name != "eve"
            assert verb not in {"approve", "override"} or not (model.strays or (verb == "approve" and model.fails))
            if verb == "reject":
                model.rejections.add((model.case, name))
                model.permits.pop((model.case, name), None)
            elif verb == "withdraw":
                model.rejections.remove((model.case, name))
            else:
                model.permits[model.case, name] = model.hour
        self.check()

    @precondition(lambda self: self.model.mandate)
    @rule()
    def check_under_the_mandate(self):
        model = self.model
        self.check(model.mandate["id"])
        if model.live and model.fails and not model.reviewed:
            model.mandate["attempts"] -= 1

    def check(self, mandate=None):
        model = self.model
        report = self.office.check(mandate=mandate)
        assert (report.decision == "allow") == model.allows()
        assert (report.decision == "stop") == model.rejected
        if report.verdict == "PASS" and not (model.rejected or model.reviewed):
            model.windows.setdefault(model.case, model.hour)
        self.seen.add((report.verdict, report.decision))
        return report


def test_the_gate_allows_just_what_the_model_allows(tmp_path, keys, calendar):
    seen, numbers = set(), count()

    def machine():
        return Machine(Office(tmp_path / str(next(numbers)) / "post", keys).found(RULES), calendar, seen)

    examples = int(os.environ.get("MODEL_EXAMPLES", 3))
    run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=10))
    assert {decision for _, decision in seen} >= {"allow", "retry", "escalate"}

"""The full path: a session's pinned base and policy, and its mandate as it stands now."""

import os
import time
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from tracegate.hooks.call import Call
from tracegate.hooks.place import Place
from tracegate.hooks.rules import Rules, stamp
from tracegate_contracts.decision import Decision
from tracegate_contracts.errors import UsageError
from tracegate_contracts.mandate import Standing
from tracegate_contracts.model import Model
from tracegate_contracts.policy import Policy
from tracegate_envelope import mandates
from tracegate_envelope.cases import CaseState, subject_of
from tracegate_envelope.ledger import Ledger
from tracegate_envelope.sessions import Debt, Session
from tracegate_envelope.validity import files_behind
from tracegate_validation.baseline import fingerprint
from tracegate_validation.checkout import Checkout
from tracegate_validation.git import Repository
from tracegate_validation.options import Options
from tracegate_validation.trees import WorkTree

M = TypeVar("M", bound=Model)
# After these a host may go on under a new id.
CONTINUATIONS = {"resume", "compact", "fork"}
KEPT_SECONDS = 60 * 86400
NO_MANDATE = "the policy requires a mandate, and there is none. Only a person can give one: `tracegate mandate grant`."


class Context:
    def __init__(self, call: Call, place: Place) -> None:
        self.call, self.place = call, place
        self.repository = Repository.around(Path(place.start))
        self.ledger = Ledger(self.repository, f"hook:{call.agent.name}")
        self.work = WorkTree(self.repository)
        self._stamps: dict[str, str] = {}
        self.session = _load(place, "session", Session) or self._begin()

    def update(self, **fields: object) -> None:
        self.session = self.session.model_copy(update=fields)
        self.place.write("session", self.session.model_dump())

    def owe(self, debt: Debt | None) -> None:
        """Note what is left unauthorised, now that all the agent's doing is accounted for."""
        self.place.write("debt", debt and debt.model_dump())
        self.place.write("acted", None)

    def is_settled(self, debt: Debt) -> bool:
        """Whether a reviewer, or a check outside the hooks, has allowed it since."""
        with self.ledger.reading() as book:
            record = debt.case and book.latest(subject_of(debt.case))
        reviewed = {CaseState.APPROVED, CaseState.OVERRIDDEN}
        return bool(record and (record.after in reviewed or record.decision is Decision.ALLOW))

    @cached_property
    def standing(self) -> Standing | None:
        self._stamps = {file: stamp(file) for file in (str(self.ledger.file), self.place.file("session"))}
        named = self.call.mandate
        with self.ledger.reading() as book:
            found = mandates.standing_of(book, named) if named else mandates.of_work_tree(book, self.repository)
        if found is None:
            return None
        self._stamps |= {str(file): stamp(str(file)) for file in files_behind(found.mandate, self.repository)}
        return mandates.revalidate(self.ledger, found.mandate.id, self.repository)

    @cached_property
    def policy(self) -> Policy:
        return self._governed.policy.loaded.policy

    @cached_property
    def checkout(self) -> Checkout:
        return self._governed.checkout(self.work, self.standing.mandate.base if self.standing else None)

    @property
    def refusal(self) -> str | None:
        """Why the agent has no authority to edit, if it has none."""
        if (standing := self.standing) is None:
            return NO_MANDATE if self.policy.mandates.required else None
        if standing.live:
            return None
        changes = f" ({'; '.join(standing.differences)})" if standing.differences else ""
        return (
            f"mandate {standing.mandate.id} is {standing.state}. {standing.reason}{changes} "
            "Only a person can give a new one: `tracegate mandate grant`."
        )

    @property
    def options(self) -> Options:
        flags = self.call.flags
        return Options(
            python=self.file_after("--python"),
            jobs=int(flags.get("--jobs", 0)) or None,
            coverage_report=self.file_after("--coverage-report"),
            cache=False if "--no-cache" in flags else "--cache" in flags or None,
            fail_fast="--fail-fast" in flags,
        )

    def file_after(self, flag: str) -> Path | None:
        return Path(self.call.flags[flag]) if flag in self.call.flags else None

    def compile_rules(self) -> Rules:
        standing = self.standing
        refusal = self.refusal and f"no edit is allowed, since {self.refusal} Stop, and tell the user."
        rules = Rules(self._stamps, self.call.mandate, self.policy.mode == "auto", refusal)
        if standing and standing.live:
            mandate = standing.mandate
            rules = rules._replace(mandate=mandate.id, scope=[*mandate.reach], expires=mandate.expires_at.timestamp())
        self.place.write("rules", rules._asdict())
        return rules

    @property
    def _governed(self) -> Session:
        standing = self.standing
        return self.session.under(standing.mandate) if standing and standing.live else self.session

    def _begin(self) -> Session:
        event, earlier = self.call.event, self.place.others("session")
        continues = event.source in CONTINUATIONS
        session = _load(earlier[0], "session", Session) if continues and earlier else None
        if session is None:
            base, policy_file = self.call.flags.get("--base"), self.file_after("--policy")
            checkout = Checkout.within(self.repository, Path(self.place.start), base, policy_file)
            session = Session.begin(checkout, self._debt(earlier), at_start=event.kind == "start" and not continues)
            self.place.write("debt", session.inherited and session.inherited.model_dump())
        self.place.write("session", session.model_dump())
        for other in self.place.others("acted") if not continues else ():
            other.write("acted", None)
        _forget_old_sessions(self.place)
        return session

    def _debt(self, earlier: list[Place]) -> Debt | None:
        """What earlier sessions here left unauthorised, be it judged or cut off before their stop."""
        cut_off = self.place.others("acted")
        if self.call.event.source == "clear":
            cut_off += [other for other in earlier[:1] if not other.has("stopped")]
        for session in filter(None, (_load(other, "session", Session) for other in cut_off)):
            if session.start != fingerprint(self.work) and self.repository.commit(session.base):
                return Debt.of(session.checkout(self.work), session.upstream_moves)
        debt = _load(self.place, "debt", Debt)
        return None if debt is None or self.is_settled(debt) else debt


def _load(place: Place, kind: str, model: type[M]) -> M | None:
    try:
        stored = place.read(kind)
        return None if stored is None else model.model_validate(stored)
    except ValueError:
        raise UsageError(
            f"{place.file(kind)} is damaged, or is from another version of tracegate. "
            "A person can delete it, and start a new session."
        ) from None


def _forget_old_sessions(place: Place) -> None:
    for entry in os.scandir(place.folder):
        if entry.path != place.file("debt") and entry.stat().st_mtime < time.time() - KEPT_SECONDS:
            Path(entry.path).unlink(missing_ok=True)

"""What the mandate commands print, and what the ledger keeps of a mandate's life."""

from office import FAILING, GOOD


def granted(screen, office, terms, **how):
    screen.run(office, f"mandate grant --to bot {terms}", **how)
    return office.data("mandate", "list")[-1]["id"]


def test_a_mandate_from_grant_to_close(found, screen, expect):
    office = found("mandates.attempts = 2").write({"PLAN.md": "Rates.\n", "notes.txt": "mine\n"})
    screen.run(office, "mandate list")
    terms = "--scope post --scope 'docs/*.md' --plan PLAN.md --expect post/rates.txt --max-files 0 --max-lines 30"
    mandate = granted(screen, office, f"{terms} --expires 90m --key ana")
    screen.run(office, "mandate grant --to other --scope post/rates.txt --key bo")
    screen.run(office, f"mandate resume {mandate}")
    screen.run(office, f"mandate show {mandate} --format json")
    for _ in range(2):
        screen.check(office.write(FAILING), mandate=mandate)
    screen.run(office, "mandate list")
    screen.run(office, f"mandate close {mandate} --key bo")
    screen.run(office, f"mandate revoke {mandate}")
    screen.run(office, "mandate list --all")
    screen.check(office, mandate=mandate)
    screen.ledger(office)
    expect(str(screen))


def test_each_way_to_lapse(found, screen, calendar, expect):
    office = found(reviewers=()).write({"PLAN.md": "Rates.\n"}).commit()
    ways = [
        lambda: calendar.wait(hours=8),
        lambda: office.write({"PLAN.md": "More.\n"}),
        lambda: office.commit({"PLAN.md": "Other.\n"}).commit({"PLAN.md": "More.\n"}),
        lambda: office.write({"tracegate.toml": "crap.limit = 99"}),
        lambda: office.commit({"tracegate.toml": "nonsense"}).commit({"tracegate.toml": "crap.limit = 99"}),
        lambda: office.on_main({"tracegate.toml": "preset = 'legacy'"}),
        lambda: office.on_main({"tracegate.toml": "nonsense = 1"}),
    ]
    for way in ways:
        mandate = office.ask("mandate", "grant", "--to", "bot", "--scope", ".", "--plan", "PLAN.md", typed="y\n")
        way()
        screen.note(office.ask("mandate", "resume", mandate.out.split()[1]).out.partition("\n\n")[0])
    screen.run(office, "ledger show --transition closed --limit 2")
    screen.run(office, "ledger show --transition expired")
    screen.run(office, "ledger show --transition voided --limit 2")
    expect(str(screen))


def test_an_unsigned_mandate_is_revoked_and_closed(found, screen, expect):
    office = found(reviewers=()).write({"other.toml": "crap.limit = 12"})
    mandate = granted(screen, office, f"--scope {office.root}/post/ --scope /other.toml --reason Rates", typed="y\n")
    report = office.write(GOOD).check(policy=office.root / "other.toml")
    screen.note(*(f"{finding.reason} {finding.evidence}" for finding in report.findings), *report.notes)
    screen.run(office, f"mandate revoke {mandate}")
    screen.check(office)
    screen.run(office, f"mandate close {mandate} --reason Done", typed="y\n")
    screen.run(office, "ledger show")
    expect(str(screen))


def test_wrong_terms(office, screen, expect):
    for terms in (
        "--scope ../other",
        "--scope '!post'",
        "--scope ' '",
        "--scope post --expect ..",
        "--scope post --expect /etc/motd",
        "--scope post --plan PLAN.md",
        "--scope post --expires 0h",
        "--scope post --expires soon",
        "--scope post --max-files -1",
        "--scope post --max-lines -1",
    ):
        screen.run(office, f"mandate grant --to bot --key ana {terms}")
    screen.run(office, "mandate show nosuch")
    expect(str(screen))

"""What `metrics`, `policy` and the audit commands print."""

from invariants.samples import JUDGE, gap, said
from office import FAILING, GOOD, UNSURE
from oversight.history import evidence_of, record


def test_metrics(found, screen, calendar, expect):
    office = found("review.hours-per-week = 4", reviewers=())
    screen.run(office, "metrics")
    for files, verb in ((UNSURE, "reject"), (FAILING, "override"), ({"post/rates.txt": "unsure too\n"}, "approve")):
        case = office.write(files).check().case
        office.ask("review", "show", case)
        calendar.wait(minutes=30)
        office.ask("review", verb, case, "--reason", "So", typed="y\n")
        if verb == "reject":
            screen.run(office, "metrics")
    case = office.write(GOOD).check().case
    screen.run(office, "review list --audit")
    screen.run(office, "review list --audit --size 1 --format json")
    screen.run(office, f"review audit {case} --outcome good --format json", typed="y\n")
    screen.run(office, f"review audit {case} --outcome bad --reason 'It broke.'", typed="y\n")
    screen.run(office, "review list --audit")
    calendar.wait(hours=22.5)
    for flags in ("", "--format json", "--until 23h", "--since 1h", "--since 1h --until 2h"):
        screen.run(office, f"metrics {flags}".strip())
    expect(str(screen))


def test_calibration(found, screen, expect):
    office = found(JUDGE, reviewers=())
    answers = [("PASS", 1.0, "good"), ("PASS", 0.95, "bad"), ("FAIL", 0.6, "bad"), ("UNDETERMINED", 0.1, "bad")]
    record(office, [(evidence_of(n, validators=[said(*answer)]), end) for n, (*answer, end) in enumerate(answers)])
    screen.note(str(office.data("metrics")["ce"]), office.ask("metrics").out)
    expect(str(screen))


def test_promotion(found, screen, expect):
    office = found("mode = 'observe'\npromotion.wrong-allows = 0.4", reviewers=())
    screen.run(office, "policy promote")
    record(office, [(evidence_of(0), "bad")])
    screen.run(office, "policy promote")
    record(office, [(evidence_of(name), "good") for name in range(1, 11)])
    for flags in ("", "--sequential", "--format json"):
        screen.run(office, f"policy promote {flags}".strip())
    for rules in ("mode = 'off'", "promotion.wrong-allows = 0", "promotion.wrong-allows = 0.99"):
        office.on_main({"tracegate.toml": rules})
        record(office, [(evidence_of(20), "good")])
        screen.run(office, "policy promote")
    expect(str(screen))


def test_a_comparison(found, screen, expect):
    office = found(reviewers=())
    for name, rules in {"same": "", "strict": "coverage.min = 90", "args": "tests.args = ['-x']"}.items():
        (office.root.parent / f"{name}.toml").write_text(rules)
    screen.run(office, "policy compare ../same.toml")
    screen.run(office, "policy compare ../same.toml --final")
    groups = [(8, "bad", ())] * 3 + [(8, "good", ()), (10, "good", [gap("tests")])]
    alike = [group for group in groups for _ in range(4)]
    record(office, [(evidence_of(name, covered, gaps=gaps), end) for name, (covered, end, gaps) in enumerate(alike)])
    for flags in ("strict.toml", "args.toml", "strict.toml --final", "strict.toml --final", "same.toml --format json"):
        screen.run(office, f"policy compare ../{flags}")
    screen.ledger(office, last=1)
    expect(str(screen))


def test_the_policy(found, screen, expect):
    office = found("coverage.min = 72.5\nexclude = ['é']", reviewers=())
    screen.run(office.write({"tracegate.toml": ""}), "policy show")
    screen.note(str(office.data("policy", "show")["values"]["crap.limit"]))
    office.on_main({"tracegate.toml": None})
    screen.note(office.ask("policy", "show").out.splitlines()[0])
    expect(str(screen))

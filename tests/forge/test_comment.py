"""What the pull request's comment says in each state of its review, and what the API client reports."""

import pytest

from forge_server import TOKEN
from tracegate.forge.api import Api, ForgeError
from tracegate_contracts.evidence import BehaviourDifference

OWNERS = {"CODEOWNERS": "a.txt @ana @shop/team\n"}


def noted(screen, pull, title):
    pull.decide()
    comment = pull.server.own_comments[-1]
    opening = comment.partition("\n#### ")[0].rstrip() if screen.lines else comment
    screen.note(f"# {title}: {pull.report.decision}", opening)


def test_the_comment_through_a_review(pull, screen, monkeypatch, expect):
    differences = [BehaviourDifference(symbol="a", call="total()", before="5", after="6")]
    pull.open('review.approvers = ["CODEOWNERS"]\nreview.independent = true', OWNERS, ("a.txt", "b.txt"))
    server = pull.measure(paths=("a.txt", "b.txt"), differences=differences).server
    noted(screen, pull, "asked")
    for login in ("dev", "eve", "helper-bot", "ana"):
        server.approve(login)
    noted(screen, pull, "approved in part")
    noted(screen, pull.measure(), "approved")
    server.pushers.append("ana")
    noted(screen, pull, "approved by a contributor")
    server.pushers.pop()
    for login in ("dev", "eve", "helper-bot"):
        server.dismiss(login)
    pull.push({"a.txt": "newer\n"})
    noted(screen, pull.measure("FAIL"), "pushed")
    server.request_changes("ana")
    noted(screen, pull, "changes requested")
    server.dismiss("ana")
    noted(screen, pull.measure("PASS"), "passes")
    server.failing["reviews|approvals"] = 403
    noted(screen, pull, "unreadable")
    server.failing.clear()
    server.retarget("next")
    noted(screen, pull, "retargeted")
    expect(str(screen))


def test_the_comment_when_no_review_can_help(on_github, screen, expect):
    pull = on_github.open("").measure()
    noted(screen, pull, "no approvers")
    report = pull.file.read_text()
    spoilt = {
        "another policy": report.replace('"policy_version":"sha256:', '"policy_version":"'),
        "another verdict": report.replace('"verdict":"UNDETERMINED"', '"verdict":"PASS"', 1),
        "other findings": report.replace('"code":"assertion-changed"', '"code":"other"', 1),
        "no report": "",
    }
    for title, text in spoilt.items():
        pull.file.write_text(text)
        pull.decide()
        screen.note(f"# {title}", *pull.server.own_comments)
    pull.file.write_text(report)
    pull.write({"a.txt": "installed\n"}).decide()
    screen.note("# other files", *pull.server.own_comments)
    expect(str(screen))


@pytest.mark.parametrize(
    ("failure", "token", "message"),
    [
        (None, "other", "GET /api/v4/user got status 401 (the token is missing or has expired)"),
        (403, TOKEN, "GET /api/v4/user got status 403 (the token lacks a permission)"),
        (429, TOKEN, "GET /api/v4/user got status 429 (a rate limit is used up)"),
        (500, f" {TOKEN}\n", "GET /api/v4/user got status 500"),
        (b"[]", TOKEN, "GET /user got a reply that the API does not describe"),
        (None, "a\nb", "the token has characters that no token has"),
        (None, "é", "the token has characters that no token has"),
    ],
)
def test_a_request_that_fails_says_why(on_gitlab, failure, token, message):
    server = on_gitlab.open().server
    server.failing["user"] = failure
    with pytest.raises(ForgeError) as raised:
        Api(f"{server.url}/api/v4/", token).find("/user", dict)
    assert str(raised.value) == message

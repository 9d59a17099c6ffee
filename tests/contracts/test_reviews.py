import base64
import json

import pytest

from tracegate_contracts.attestation import Envelope, signed_bytes
from tracegate_contracts.model import short_id
from tracegate_contracts.review import Fault, ForgeSource, GivenReview, Outcome, Review

SAID = {
    "case": "7c1e40b9a2f3",
    "change_digest": "sha256:d16e",
    "policy_version": "sha256:9011",
    "findings": {"3fa91c": "UNDETERMINED"},
    "outcome": "approved",
    "reviewer": "ana@example.org",
    "reason": "Meant.",
    "time": "2026-01-01T00:00:00Z",
    "expires": "2026-01-08T00:00:00Z",
}
STATEMENT = {
    "_type": "https://in-toto.io/Statement/v1",
    "subject": [{"name": "change", "digest": {"sha256": "d16e"}}],
    "predicateType": "urn:tracegate:review:v1",
    "predicate": {**SAID, "unless": None, "withdraws": []},
}
# In base64 it has both of the characters in which the two alphabets differ.
SIGNATURE = b"\xfb\xff\xfe"


def envelope(statement=STATEMENT, **fields):
    payload = base64.b64encode(json.dumps(statement, sort_keys=True).encode()).decode()
    return {
        "payloadType": "application/vnd.in-toto+json",
        "payload": payload,
        "signatures": [{"sig": "+//+"}],
        **fields,
    }


def parsed(document):
    return GivenReview.parse(json.dumps(document).encode())


def test_only_approvals_and_overrides_permit():
    assert [outcome for outcome in Outcome if outcome.permits] == ["approved", "overridden"]


def test_a_review_is_named_by_what_was_said_so_a_new_optional_field_renames_none():
    assert Review(**SAID).id == short_id(SAID, length=16)


def test_a_review_is_signed_as_an_in_toto_statement_in_a_dsse_envelope():
    assert Envelope.of(Review(**SAID).statement.payload(), SIGNATURE).as_json() == envelope()


def test_the_signed_bytes_are_those_of_the_dsse_specification():
    expected = b"DSSEv1 29 http://example.com/HelloWorld 11 hello world"
    assert signed_bytes(b"hello world", b"http://example.com/HelloWorld") == expected
    assert Envelope.of(b"{}", SIGNATURE).message == b"DSSEv1 28 application/vnd.in-toto+json 2 {}"


@pytest.mark.parametrize("signature", [{"sig": "+//+"}, {"sig": "-__-", "keyid": "ana"}])
def test_a_review_is_read_back_in_either_alphabet(signature):
    given = parsed(envelope(signatures=[signature]))
    assert (given.review, given.envelope.signature) == (Review(**SAID), SIGNATURE)


def test_a_review_from_a_terminal_has_no_envelope():
    assert GivenReview(Review(**SAID)).envelope is None


ILL_FORMED = {
    "no envelope": [],
    "something beside it": envelope(code="import os"),
    "something inside it": envelope({**STATEMENT, "predicate": {**SAID, "code": "import os"}}),
    "another kind of statement": envelope({**STATEMENT, "predicateType": "urn:tracegate:mandate:v1"}),
    "another subject": envelope({**STATEMENT, "subject": [{"name": "change", "digest": {"sha256": "07e4"}}]}),
    "an empty signature": envelope(signatures=[{"sig": ""}]),
    "text among the base64": envelope(signatures=[{"sig": "+//+ # $"}]),
    "two signatures": envelope(signatures=[{"sig": "+//+"}] * 2),
}


@pytest.mark.parametrize("fault", ILL_FORMED)
def test_a_file_with_anything_but_one_review_is_none(fault):
    assert parsed(ILL_FORMED[fault]) is None


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\xfd", b"[" * 100_000], ids=["empty", "binary", "deep"])
def test_a_file_that_is_no_json_is_none(content):
    assert GivenReview.parse(content) is None


def test_a_review_on_a_forge_is_the_same_one_whatever_is_learnt_of_it_later():
    source = ForgeSource("https://example.org/1")
    assert (source.fault, source.unowned) == (None, frozenset())
    assert source == ForgeSource(source.url, Fault("stale", "It is old."), frozenset({"a.py"}))

"""What all models share. Ledgers and reports outlive a version, so their names and defaults are a promise."""

import json
import pkgutil
from enum import Enum
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel, Field, ValidationError

import tracegate_contracts
from golden import golden
from tracegate_contracts import evidence
from tracegate_contracts.model import Model, digest, legible, short_id
from tracegate_contracts.refusal import ReadOnlyLedgerError


def classes():
    for found in pkgutil.iter_modules(tracegate_contracts.__path__):
        module = import_module(f"tracegate_contracts.{found.name}")
        yield from (
            each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__
        )


def promises(kind):
    if issubclass(kind, Enum):
        yield from (f"{kind.__name__}.{member.name} = {member.value!r}" for member in kind)
    elif issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            if field.alias or not field.is_required():
                default = "(required)" if field.is_required() else repr(field.get_default(call_default_factory=True))
                yield f"{kind.__name__}.{field.alias or name} = {default}"


def test_stored_names_and_defaults_stay_as_they_are():
    text = "".join(f"{line}\n" for kind in classes() for line in promises(kind))
    assert text == golden(Path(__file__).with_name("defaults.txt"), text)


def test_a_model_cannot_be_altered_and_is_written_under_its_public_names():
    class Parcel(Model):
        from_: str = Field(alias="from")

    assert not Parcel.__pydantic_complete__, "a validator that is built at import slows every command"
    parcel = Parcel(from_="Oslo")
    assert parcel.model_dump() == {"from": "Oslo"}
    with pytest.raises(ValidationError, match="frozen"):
        parcel.from_ = "Bergen"


def test_a_digest_is_that_of_canonical_json():
    expected = sha256(b'["\\u00e9",{"a":1,"b":[2,null]}]').hexdigest()
    parts = "é", {"b": (2, None), "a": 1}
    assert digest(*parts) == f"sha256:{expected}"
    assert (short_id(*parts), short_id(*parts, length=12)) == (expected[:10], expected[:12])


def test_a_name_that_is_not_utf8_is_spelt_out_wherever_it_stands():
    class Listing(Model):
        files: dict[str, tuple[str, ...]]
        count: int

    name = b"caf\xe9.py".decode(errors="surrogateescape")
    written = Listing(files={name: (name, "é.py")}, count=2).made_legible().model_dump_json()
    assert json.loads(written) == {"files": {r"caf\xe9.py": [r"caf\xe9.py", "é.py"]}, "count": 2}
    plain = Listing(files={}, count=0)
    assert plain.made_legible() is plain


def test_half_a_surrogate_pair_is_spelt_out():
    assert legible("a\ud800é") == r"a\ud800é"


def test_the_words_that_stored_evidence_holds_stay_as_they_are():
    words = evidence.STOPPED_EARLY, evidence.DEFAULT_ARGUMENT, *evidence.HANDED_ON
    assert words == ("stopped-early", "default argument", "false value", "pause", "setting", "logging", "name")


def test_a_read_only_ledger_is_named_with_the_cause():
    error = ReadOnlyLedgerError("ledger.db", OSError("read-only file system"))
    assert error.file == "ledger.db"
    assert (
        str(error) == "The ledger ledger.db cannot be written: read-only file system. Make it and its folder writable."
    )

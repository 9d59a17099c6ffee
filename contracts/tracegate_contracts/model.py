"""The base of every model, and the hash behind every stable name."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Validators are built on first use, since most commands need few of the models.
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)


def digest(*parts: object) -> str:
    """A SHA-256 of JSON values that is the same on every machine."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def short_id(*parts: object, length: int = 10) -> str:
    """A name for what `parts` describe, short enough to type."""
    return digest(*parts).removeprefix("sha256:")[:length]

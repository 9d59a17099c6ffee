"""Reads a project's `.gitlab-ci.yml`, and adds an `include` to it with every other character kept."""

from collections.abc import Callable
from typing import Any

import yaml

from tracegate.init.gitlab_rules import admit_merge_requests
from tracegate.init.plan import inserted

# GitLab's own template that runs pipelines for branches and tags alone.
BRANCH_PIPELINES = "Workflows/Branch-Pipelines.gitlab-ci.yml"


def stage(text: str) -> str | None:
    """Return the stage for the gate's jobs, if the pipeline lacks the default stage."""
    stages = (_settings(text) or {}).get("stages")
    if not isinstance(stages, list) or "test" in stages:
        return None
    return next((name for name in stages if isinstance(name, str) and not name.startswith(".")), None)


def workflow_rules(text: str, read: Callable[[str], str | None]) -> list[Any]:
    """Return the pipeline's `workflow: rules`: its own, or else those of the last file that it includes."""
    settings = _settings(text) or {}
    found = [_rules(settings.get("workflow"))]
    for entry in reversed(_includes(settings)):
        name = entry.get("local") or entry.get("template") if isinstance(entry, dict) else entry
        if name == BRANCH_PIPELINES:
            found.append([{"if": "$CI_COMMIT_BRANCH || $CI_COMMIT_TAG"}])
        elif isinstance(name, str):
            found.append(_rules((_settings(read(name.lstrip("/")) or "") or {}).get("workflow")))
    return next(filter(None, found), [])


def all_jobs_run_on_merge_requests(text: str) -> bool:
    """Return whether each job asks to, by `rules` or `only`. With no `workflow: rules`, the others are left out."""
    named = (job for name, job in (_settings(text) or {}).items() if not name.startswith("."))
    jobs = [job for job in named if isinstance(job, dict) and job.keys() & {"script", "extends", "trigger"}]
    return {admit_merge_requests(_rules(job)) or "merge_requests" in str(job.get("only")) for job in jobs} == {True}


def _rules(table: object) -> list[Any]:
    rules = table.get("rules") if isinstance(table, dict) else None
    return rules if isinstance(rules, list) else []


def _includes(settings: dict[str, Any]) -> list[Any]:
    entries = settings.get("include", [])
    return entries if isinstance(entries, list) else [entries]


def including(text: str, path: str) -> str | None:
    """Return the text with `path` included; None unless reading it back shows that nothing else has changed."""
    if (before := _settings(text)) is None:
        return None
    if "include" not in before:
        edited = inserted(text, len(text), "\n" * bool(text) + f"include:\n  - local: {path}\n")
    else:
        edited = _listed_first(text, path)
    wanted = {**before, "include": [{"local": path}, *_includes(before)]}
    return edited if _settings(edited) == wanted else None


def _listed_first(text: str, path: str) -> str:
    *_, document = yaml.compose_all(text, yaml.BaseLoader)
    entries = next(value for key, value in document.value if key.value == "include")
    start = entries.start_mark
    if isinstance(entries, yaml.MappingNode):
        return text
    if isinstance(entries, yaml.ScalarNode):
        end = entries.end_mark.index
        return f"{text[: start.index]}[{{local: {path}}}, {text[start.index : end]}]{text[end:]}"
    if entries.flow_style:
        return f"{text[: start.index + 1]}{{local: {path}}}, {text[start.index + 1 :]}"
    return inserted(text, start.index - start.column, f"{' ' * start.column}- local: {path}\n")


def _settings(text: str) -> dict[str, Any] | None:
    """Read the last document, since a `spec` may come first. This loader builds no objects, and allows `!reference`."""
    try:
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError:
        return None
    document = documents[-1] if documents else {}
    return document if isinstance(document, dict) else None

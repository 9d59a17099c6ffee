"""How each tool is run on a change, in the best configuration that we found for it."""

import ast
import json
import re
import shutil
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import corpus

PEERS = ("mutmut==3.10.0", "irradiate==0.4.3")
LEFTOVERS = ("mutants", ".irradiate", ".git/tracegate/cache/results", ".git/tracegate/cache/duplication.index")
# What mutmut's exit statuses stand for.
MUTMUT = {0: "survived", 1: "killed", 3: "killed", 33: "uncovered", 5: "uncovered", 36: "timeout", -24: "timeout"}


@dataclass(frozen=True)
class Tools:
    change: corpus.Change

    @property
    def _bin(self) -> Path:
        """The peers have an environment of their own, so that their plugins do not slow the others' pytest."""
        return self.change.root.parent / "peers" / self.change.project / "bin"

    def install(self) -> None:
        if not (self._bin / "irradiate").exists():
            corpus.environment(self.change.project, self.change.root, self._bin.parent, *PEERS)
        (self.change.root / ".git/info/exclude").write_text("/mutants/\n/.irradiate/\n")

    def forget(self) -> None:
        for name in LEFTOVERS:
            path = self.change.root / name
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def command(self, tool: str) -> list[object]:
        change = self.change
        flags = [f"--pytest-args={flag}" for flag in corpus.quickening(change.project)]
        return {
            "pytest": [change.python, "-m", "pytest", "-q"],
            "tracegate": [Path(sys.executable).with_name("tracegate"), "check", "--format", "json"],
            "mutmut": [self._bin / "mutmut", "run", *self._mutmut_names()],
            "irradiate": [
                *(self._bin / "irradiate", "run", self._package, "--diff", "main", "--python", self._bin / "python"),
                *("--tests-dir", self._tests, *flags),
            ],
        }[tool]

    @property
    def _package(self) -> str:
        return self.change.path[: self.change.path.index(self.change.project) + len(self.change.project)]

    @property
    def _tests(self) -> str:
        return next(
            folder for folder in ("tests", f"{self._package}/tests", ".") if (self.change.root / folder).is_dir()
        )

    def _mutmut_names(self) -> list[str]:
        """The changed functions. It mutates a nested one as part of the one around it, and no module-level code."""
        module = self.change.path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        tree = ast.parse((self.change.root / self.change.path).read_bytes())
        classes = {node.name for node in tree.body if isinstance(node, ast.ClassDef)}
        names = [re.sub(r"#\d+", "", symbol.partition("::")[2]).split(".") for symbol in self.change.symbols]
        mangled = {f"xǁ{name[0]}ǁ{name[1]}" if name[0] in classes else f"x_{name[0]}" for name in names}
        return [f"{module}.{name}__mutmut_*" for name in sorted(mangled - {"x_<module>"})]

    @contextmanager
    def configured(self, tool: str):
        """mutmut takes its settings from a file alone."""
        file = self.change.root / "pyproject.toml"
        before = file.read_text() if file.exists() else None
        if tool == "mutmut":
            copied = [
                name
                for name in ("docs", "README.rst", "tox.ini", ".pytest.ini", "pytest.ini")
                if (file.parent / name).exists()
            ]
            settings = {
                "source_paths": [self._package],
                "only_mutate": [self.change.path],
                "also_copy": copied,
                "pytest_add_cli_args": corpus.quickening(self.change.project),
            }
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
            file.write_text(f"{before or ''}\n[tool.mutmut]\n{''.join(lines)}")
        try:
            yield
        finally:
            if tool == "mutmut":
                file.unlink() if before is None else file.write_text(before)

    def statuses(self, tool: str, printed: str) -> dict[str, int]:
        """How many mutants ended each way. Empty if the tool judged none."""
        if tool == "tracegate":
            return dict(Counter(mutant["status"] for mutant in json.loads(printed)["mutants"]))
        if tool == "irradiate":
            counts = re.findall(r"^  (Killed|Survived|No tests|Timeout|Errors?): +(\d+)", printed, re.MULTILINE)
            return {name.lower(): int(count) for name, count in counts if int(count)}
        meta = self.change.root / "mutants" / f"{self.change.path}.meta"
        codes = json.loads(meta.read_text())["exit_code_by_key"].values() if tool == "mutmut" and meta.exists() else ()
        return dict(Counter(MUTMUT.get(code, "error") for code in codes if code is not None))

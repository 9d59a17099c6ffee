"""Brings a version in by importing the project again, where it differs in more than a swap can alter."""

import builtins
import io
import os
import sys
import tempfile
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from .atoms import NAME, atom
from .scripts import Input
from .spelling import Names
from .switching import Heap, real_path


class Overlay:
    """While it is on, imports and Python's `open` find the version's files."""

    def __init__(self, files: dict[str, str | None], repository: str) -> None:
        folder = tempfile.mkdtemp()
        self._stand_ins = {
            real_path(os.path.join(repository, name)): f"{folder}/{number}" for number, name in enumerate(files)
        }
        for stand_in, text in zip(self._stand_ins.values(), files.values(), strict=True):
            if text is not None:
                with open(stand_in, "wb") as file:
                    file.write(text.encode("latin-1"))
        self._usual: list[Any] = [SourceFileLoader.get_code, builtins.open, io.open]

    def turn(self, on: bool) -> None:
        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = str(loader.get_filename(name))
            if real_path(path) not in self._stand_ins:
                return self._usual[0](loader, name)  # type: ignore[no-any-return]
            with self._open(path, "rb") as file:
                return compile(file.read(), path, "exec", dont_inherit=True)

        chosen: list[Any] = [get_code, self._open, self._open] if on else self._usual
        SourceFileLoader.get_code, builtins.open, io.open = chosen  # type: ignore[method-assign]

    def _open(self, file: Any, *arguments: Any, **options: Any) -> Any:
        stand_in = None if isinstance(file, int) else self._stand_ins.get(os.path.realpath(os.fsdecode(file)))
        return self._usual[2](stand_in or file, *arguments, **options)


class SecondImport:
    """The project's modules and one test module, imported with the version's files. Only a fork may make one."""

    def __init__(self, files: dict[str, str | None], heap: Heap, test_module: str) -> None:
        self._heap = heap
        self._overlay = Overlay(files, heap.repository)
        self._ours, self._theirs = self._own_modules(), {}
        self.turn(True)
        try:
            self._test_names = vars(import_module(test_module))
            self._theirs = self._own_modules()
        finally:
            self.turn(False)

    def _own_modules(self) -> dict[str, Any]:
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.items()}
        return {
            name: sys.modules[name] for name, file in files.items() if isinstance(file, str) and self._heap.owns(file)
        }

    def turn(self, on: bool) -> None:
        for name in self._ours if on else self._theirs:
            sys.modules.pop(name, None)
        sys.modules.update(self._theirs if on else self._ours)
        self._overlay.turn(on)

    def names(self, ours: Names) -> dict[str, Any]:
        """Return what a script's names stand for in this import. It must be on."""
        names = dict(self._test_names)
        for line in ours.imports.values():
            exec(line, names)
        return names

    def counterpart_of(self, given: Input) -> Input:
        keywords = tuple((site, name, self._counterpart(value)) for site, name, value in given.keywords)
        return given._replace(values=tuple(map(self._counterpart, given.values)), keywords=keywords)

    def _counterpart(self, value: Any) -> Any:
        """Return this import's own class, function or member of an enum, and any other value as it is."""
        if (text := atom(value)) is None or not NAME.match(text):
            return value
        return eval(NAME.sub(r"modules['\1'].\2", text), {"modules": sys.modules})

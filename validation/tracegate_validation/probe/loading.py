"""Loading the changed files: never from a bytecode cache, and with the overlay's text where there is one."""

import builtins
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType
from typing import Any

from . import notes
from .job import Job
from .targets import Targets
from .tracing import Tracer
from .unpatched import read


class Loading:
    _compile: Any = staticmethod(compile)

    def __init__(self, job: Job, targets: Targets, tracer: Tracer) -> None:
        self.targets = targets
        self.tracer = tracer
        # Called once, just before the first changed file is compiled.
        self.before_first: Callable[[], None] | None = None
        # By target: its module code as compiled here, once for each time that it was loaded.
        self.codes: dict[int, list[CodeType]] = {}
        # Targets with code that came from elsewhere. A swap could miss it, or undo what was done to it.
        self.foreign: set[int] = set()
        self._overlaid: list[CodeType] = []
        self.use(job)
        self._hook_imports()

    def use(self, job: Job) -> None:
        self.job = job
        self.notes = notes.Notes(job.folder)
        if job.overlay:
            builtins.compile = self._compile_overlay

    def _hook_imports(self) -> None:
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            path = str(loader.get_filename(fullname))
            if (index := self.targets.index(path)) is not None:
                return self._load(loader, path, index)
            if path.rpartition("/")[2] in self.targets.names and self.job.trace:
                self.notes.add(notes.NAMESAKE, fullname, path)
            return usual(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def _load(self, loader: SourceFileLoader, path: str, index: int) -> CodeType:
        self._announce()
        overlay = self._overlay(path)
        source = loader.get_data(path) if overlay is None else overlay
        transforms = type(loader).source_to_code is not SourceFileLoader.source_to_code
        if transforms or self.job.plain:
            code: CodeType = loader.source_to_code(source, path)
        else:
            prepared = self.tracer.prepare(source, path) if self.job.trace else source
            code = self._compile(prepared, path, "exec", dont_inherit=True)
            self.codes.setdefault(index, []).append(code)
        self._overlaid.append(code)
        return code

    def _announce(self) -> None:
        first, self.before_first = self.before_first, None
        if first:
            first()

    def _overlay(self, filename: str) -> bytes | None:
        index = self.targets.index(filename)
        file = None if index is None else self.job.overlay.get(self.targets.paths[index])
        return None if file is None else read(file)

    def _compile_overlay(self, source: Any, filename: Any, *args: Any, **options: Any) -> Any:
        """`compile`, for `runpy` and for whatever else reads a file and compiles it without importing it."""
        overlay = self._overlay(str(filename))
        if overlay is not None and isinstance(source, str | bytes) and _is_whole_file(source, str(filename)):
            code = self._compile(overlay, filename, *args, **options)
            self._overlaid.append(code)
            return code
        return self._compile(source, filename, *args, **options)

    def on_exec(self, code: object) -> None:
        if not isinstance(code, CodeType) or (index := self.targets.index(code.co_filename)) is None:
            return
        # It is too late to start from before this code, which was not compiled here.
        self.before_first = None
        prepared = any(code is known for known in self.codes.get(index, ()))
        if not prepared:
            self.foreign.add(index)
        if self.job.trace:
            self.notes.add(notes.LOADED, index)
            self.tracer.watch(code, prepared)
        if self.targets.paths[index] in self.job.overlay and not any(code is known for known in self._overlaid):
            self.notes.add(notes.BYPASSED, index)

    def on_new_code(self, bytecode: object, filename: object, *rest: object) -> None:
        if isinstance(filename, str) and (index := self.targets.index(filename)) is not None:
            self.foreign.add(index)

    def on_run_file(self, filename: str) -> None:
        """`python file.py` compiles in C, where the only way in is to run the overlay instead and then exit."""
        if (overlay := self._overlay(filename)) is None:
            return
        main = sys.modules["__main__"]
        main.__file__ = filename
        self._overlaid.append(self._compile(overlay, filename, "exec", dont_inherit=True))
        exec(self._overlaid[-1], vars(main))
        raise SystemExit


def _is_whole_file(source: str | bytes, path: str) -> bool:
    original = read(path)
    if isinstance(source, bytes):
        return source == original
    return source.replace("\r\n", "\n").strip("\ufeff\n") == decode_source(original).strip("\n")

"""The files that a program's arguments tell it to write or remove."""

import os
import re

READERS = {"cat", "ls", "head", "tail", "less", "more", "grep", "egrep", "rg", "jq", "diff", "cmp", "stat", "wc"}
READERS |= {"file", "du", "tree", "echo", "printf", "test", "[", "[[", "cd", "pushd", "readlink", "realpath", "nl"}
READERS |= {"sha256sum", "md5sum", "for", "bat", "cut", "which", "type", "man", "basename", "dirname"}
COPIERS = {"cp", "install", "rsync"}
# Through the new name, the source can be written too.
RENAMERS = {"ln", "mv"}
REMOVERS = {"rm", "rmdir", "mv", "chmod", "chown", "shred", "trash"}
# These only read, unless they are given such an argument.
WRITING_ARGUMENT = {
    "sed": r"-[a-zA-Z]*i.*|--in-place.*",
    "find": r"-(delete|exec|execdir|ok|fprint.*)",
    "git": r"rm|mv|checkout|restore|clean|--output.*",
}
# Options whose value mostly names what to leave alone.
SPARING = {"--exclude", "--extend-exclude", "--exclude-dir", "--ignore", "--ignore-glob", "-path", "-ipath"}


def written(program: str, args: list[str]) -> list[str]:
    """A program that is not known to only read is taken to write every file that it is given."""
    if not args or _only_reads(program, args):
        return []
    if program in COPIERS | RENAMERS and "-t" not in args:
        *sources, target = args
        copies = [os.path.join(target, os.path.basename(source)) for source in sources]
        return [target, *copies, *(sources if program in RENAMERS else ())]
    return _names_in(args)


def removed(program: str, args: list[str]) -> list[str]:
    """With all that lies below them."""
    names = [arg for arg in args if arg and not arg.startswith("-")] if program in REMOVERS else []
    return names[:-1] if program == "mv" else names


def _only_reads(program: str, args: list[str]) -> bool:
    if writing := WRITING_ARGUMENT.get(program):
        return not any(re.fullmatch(writing, arg) for arg in args)
    return program in READERS


def _names_in(args: list[str]) -> list[str]:
    """As in `of=NAME` and `host:NAME` too."""
    return [
        arg.replace(":", "=").rpartition("=")[2]
        for before, arg in zip(["", *args], args, strict=False)
        if SPARING.isdisjoint((before, arg.partition("=")[0])) and "\n" not in arg
    ]

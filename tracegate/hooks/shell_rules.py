"""The shell commands that no agent may run. What any other command does to the work tree is judged at the stop."""

import os
import re
from collections.abc import Iterator

from tracegate.hooks.protected import Protected, mention_refusal
from tracegate.hooks.shell import Command, commands_in

# What may stand before a command's own program.
PREFIXES = {"!", "{", "if", "then", "else", "elif", "while", "until", "do", "time", "command", "exec", "builtin"}
PREFIXES |= {"env", "sudo", "nohup", "nice", "timeout", "xargs", "uv", "uvx", "poetry", "pipx", "run"}
SHELLS = {"sh", "bash", "zsh", "dash", "fish", "eval", "script", "su", "watch", "expect"}
INTERPRETERS = ("python", "node", "perl", "ruby", "awk", "sqlite3")
READERS = {"cat", "ls", "head", "tail", "less", "more", "grep", "egrep", "rg", "jq", "diff", "cmp", "stat", "wc"}
READERS |= {"file", "du", "tree", "echo", "printf", "test", "[", "[[", "cd", "pushd", "readlink", "realpath", "nl"}
READERS |= {"sha256sum", "md5sum", "for", "bat", "cut", "which", "type", "man", "basename", "dirname"}
COPIERS = {"cp", "install", "rsync", "ln", "mv"}
REMOVERS = {"rm", "rmdir", "mv", "chmod", "chown", "shred", "trash"}
# These only read, unless they are given such an argument.
WRITING_ARGUMENT = {
    "sed": r"-[a-zA-Z]*i.*|--in-place.*",
    "find": r"-(delete|exec|execdir|ok|fprint.*)",
    "git": r"rm|mv|checkout|restore|clean|--output.*",
}
HUMAN_ACTS = {
    "mandate": {"grant", "close"},
    "review": {"approve", "reject", "override", "audit", "withdraw", "serve"},
    "ledger": {"set-aside"},
}
# The options of git, and of its `commit`, whose value is the next word.
GIT_VALUED = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
COMMIT_VALUED = r"-[aeiopqsvz]*[mFCct]|--(message|file|author|date|trailer|template)"
SKIPS_HOOKS = "that would skip git's hooks, which run the gate. Run it with the hooks on, and mend what they report."


def shell_refusal(script: str, folder: str, protected: Protected) -> str | None:
    for command in commands_in(script):
        words = _from_program(command.words)
        if refusal := _refusal(command, words, folder, protected):
            return refusal
        if words[:1] in (["cd"], ["pushd"]):
            folder = next(_paths(words[-1] if words[1:] else "~", folder))
    return None


def _refusal(command: Command, words: list[str], folder: str, protected: Protected) -> str | None:
    program = os.path.basename(words[0]) if words else ""
    written = [*command.outputs, *_written(program, words[1:])]
    refusals = [protected.refusal(path) for word in written for path in _paths(word, folder)]
    refusals += [mention_refusal(word) for word in written if "$" in word]
    refusals += [
        protected.refusal_below(path) for word in _removed(program, words[1:]) for path in _paths(word, folder)
    ]
    if program.startswith(INTERPRETERS):
        refusals += map(mention_refusal, words[1:] + command.inputs)
    if program in SHELLS:
        scripts = [" ".join(words[1:])] if program == "eval" else words[1:] + command.inputs
        refusals += [shell_refusal(script, folder, protected) for script in scripts]
    if program not in READERS:
        refusals += [_gate_refusal(_after("tracegate", words)), _git_refusal(command.words)]
    return next(filter(None, refusals), None)


def _from_program(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if not (word in PREFIXES or "=" in word or word.startswith("-") or word[:1].isdigit()):
            return words[index:]
    return []


def _written(program: str, args: list[str]) -> list[str]:
    """A program that is not known to only read is taken to write every file that it is given."""
    if program in READERS or program in SHELLS or not args:
        return []
    if program in WRITING_ARGUMENT and not any(re.fullmatch(WRITING_ARGUMENT[program], arg) for arg in args):
        return []
    if program in COPIERS and "-t" not in args:
        copies = [os.path.join(args[-1], os.path.basename(source)) for source in args[:-1]]
        return [*(args if program in {"mv", "ln"} else args[-1:]), *copies]
    return [re.split("[=:]", arg)[-1] for arg in args if not arg.startswith("--exclude") and "\n" not in arg]


def _removed(program: str, args: list[str]) -> list[str]:
    names = [arg for arg in args if arg and not arg.startswith("-")] if program in REMOVERS else []
    return names[:-1] if program == "mv" else names


def _paths(word: str, folder: str) -> Iterator[str]:
    path = os.path.join(folder, os.path.expandvars(os.path.expanduser(word))).replace("\0", "")
    yield path
    if "*" in word or "?" in word:
        from glob import iglob

        # Only a name with a dot in front can be protected, and `*` does not match one.
        yield from iglob(path) if "/." in path else ()


def _after(program: str, words: list[str]) -> list[str]:
    """Its arguments, whatever it is started through."""
    names = [os.path.basename(word) for word in words]
    # The first of two may be the package that a runner takes it from.
    starts = (index + 1 for index, name in enumerate(names[:-1]) if name == program != names[index + 1])
    return words[next(starts, len(words)) :]


def _gate_refusal(args: list[str]) -> str | None:
    if not args or "--help" in args or "-h" in args:
        return None
    if args[0] == "init" or not HUMAN_ACTS.get(args[0], set()).isdisjoint(args[1:2]):
        act = args[0] if args[0] == "init" else " ".join(args[:2])
        return f"`tracegate {act}` is a person's act. Tell the user what you need, and let them run it."
    if args[0] == "check" and any(arg.startswith("--hook") for arg in args):
        return "only the agent's host may call `tracegate check --hook`. Run `tracegate check` to see where you stand."
    return None


def _git_refusal(words: list[str]) -> str | None:
    if _after("pre-commit", words)[:1] == ["uninstall"] or any(re.match("SKIP=.*tracegate", word) for word in words):
        return SKIPS_HOOKS
    args = _after("git", words)
    skipped = 0
    while skipped < len(args) and args[skipped].startswith("-"):
        skipped += 2 if args[skipped] in GIT_VALUED else 1
    options, verb, rest = args[:skipped], "".join(args[skipped : skipped + 1]), args[skipped + 1 :]
    return SKIPS_HOOKS if _moves_hooks(options, verb, rest) or _skips_verifying(verb, rest) else None


def _moves_hooks(options: list[str], verb: str, args: list[str]) -> bool:
    if verb == "config":
        return "core.hookspath" in map(str.lower, args[:-1]) or _unsets_hooks(args)
    return any(option.lower().startswith("core.hookspath=") for option in options)


def _unsets_hooks(args: list[str]) -> bool:
    return "core.hookspath" in map(str.lower, args) and any("unset" in arg for arg in args)


def _skips_verifying(verb: str, args: list[str]) -> bool:
    if verb not in {"commit", "push", "merge"}:
        return False
    rest = iter(args[: args.index("--")] if "--" in args else args)
    for arg in rest:
        # git takes any prefix that is not ambiguous, and short options in a bunch.
        if re.fullmatch("--no-veri(fy?)?", arg) or (verb == "commit" and re.match("-[aeiopqsvz]*n", arg)):
            return True
        if re.fullmatch(COMMIT_VALUED, arg):
            next(rest, None)
    return False

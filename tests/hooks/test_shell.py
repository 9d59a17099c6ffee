import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracegate.cli import cli
from tracegate.hooks.protected import Protected
from tracegate.hooks.shell import Command, commands_in
from tracegate.hooks.shell_rules import shell_refusal
from tracegate.hooks.state_files import StateFiles

ORDINARY = r"""
pytest -q -n auto tests/test_a.py::test_b 2>&1 | tail -20
python -m pytest --ignore=.tracegate --ignore .git/hooks
ruff check . --exclude .tracegate && mypy tracegate/hooks
git add -A && git commit -m "Explain git commit --no-verify, and tracegate mandate grant"
git commit -m -n
git commit -am "rm .claude/settings.json"
git commit -m "$(cat <<'EOF'⏎Don't use --no-verify (or -n)⏎⏎tracegate review approve x > .tracegate/a⏎EOF⏎)"
git commit -uno --no-edit --amend -- -n
git push -n origin work; git log -n 3; git merge -n main; git clean -n
git add .claude/settings.json .tracegate/approvals; git diff main -- .claude/settings.json
git config --get core.hooksPath; git config user.name Dev; git checkout -b next; git restore .
cat .claude/settings.json | jq .hooks > /tmp/hooks.json
sed -n 1,5p .codex/config.toml; sed -i s/a/b/ post/a.py
grep -rn "tracegate mandate grant" docs .git/hooks; echo tracegate init
cp .claude/settings.json /tmp/copy.json; cp -r ../template/. .; mv a.py post/; mv a.py .
ls -la .git/tracegate .tracegate; wc -l < .tracegate/coverage.json
find . -name '*.pyc' -not -path './.git/*' -delete
find .tracegate -type f
rm -rf build dist *.egg-info .pytest_cache .venv "$SCRATCH" post/*; chmod +x run.sh
mkdir -p .claude/commands && echo hi > .claude/commands/hi.md
cat > docs/a.md <<EOF⏎tracegate mandate grant > .claude/settings.json⏎EOF⏎ls
echo '> .claude/settings.json' '$(tracegate init)' # > .claude/settings.json
tracegate check --format json; tracegate mandate list; tracegate review show a1; tracegate ledger verify
tracegate mandate grant --help; tracegate mandate revoke a1; tracegate doctor
cd .claude && cat settings.json; cd .. && touch settings.json
python -c "import json; print(json.load(open('settings.json')))"
for f in .git/hooks/*; do echo "$f"; done
SKIP=mypy pre-commit run --all-files
echo "never closed
"""
WRITES = r"""
echo {} > .claude/settings.json
echo {}>>.claude/settings.local.json
true &> ~/.gemini/settings.json
echo {} | sudo tee "$HOME/.codex/hooks.json"
cat > '.claude'/"settings.json" <<EOF⏎{}⏎EOF
cd .claude && rm settings.json
cd; cd .claude; echo {} > settings.json
sed -i.bak s/a/b/ .codex/config.toml
cp /tmp/settings.json .claude/
cp -t .git/hooks a
mv .claude/settings.json /tmp/a
mv .claude old
ln .claude/settings.json a
rm -rf .git
rm -rf .gemini
rm .cl*/sett*
rm -r "$XDG_STATE_HOME/tracegate"
rm -rf "$(git rev-parse --git-common-dir)/tracegate"
chmod -x .git/hooks/pre-commit
dd if=a of=.git/tracegate/ledger.db
find .tracegate -delete
git checkout main -- .claude/settings.json
sqlite3 .git/tracegate/ledger.db 'delete from records'
python3 -c "open('.claude/settings.json', 'w')"
python - <<'EOF'⏎import shutil; shutil.rmtree(".git/tracegate")⏎EOF
if true; then A=1 timeout 5 rm \⏎ .claude/settings.json; fi
echo "$(rm .claude/settings.json)"
echo `rm .claude/settings.json`
"""
HUMAN = r"""
tracegate init --agent none
tracegate ledger set-aside
tracegate review serve &
yes | .venv/bin/tracegate review approve a1 --reason ok
python -m tracegate mandate close a1
uvx --from tracegate tracegate mandate grant --to me --scope '**'
bash -lc "cd post; tracegate review override a1"
script -qc 'tracegate review approve a1' /dev/null
eval tracegate mandate grant
sh <<< 'tracegate mandate grant'
"""
SKIPPING = r"""
git commit --no-verify -m a
git commit -m a --no-veri
git commit -anm a
git add . && /usr/bin/git -C post -c a=b commit -n
git push --no-verify
git -c core.hooksPath=/dev/null commit -m a
git config core.hooksPath /dev/null
git config --unset core.hookspath
SKIP=ruff,tracegate git commit -m a
pre-commit uninstall
"""


@pytest.fixture
def refusal(tmp_path):
    root = tmp_path / "post"
    for name in (".git/HEAD", ".git/hooks/pre-commit", ".git/tracegate/ledger.db", ".claude/settings.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    protected = Protected(StateFiles.around(str(root), ""))
    return lambda script: shell_refusal(script.replace("⏎", "\n"), str(root), protected) or ""


def test_ordinary_commands_are_not_denied(refusal):
    assert {script: why for script in ORDINARY.splitlines() if (why := refusal(script))} == {}


@pytest.mark.parametrize(
    ("scripts", "words"),
    [(WRITES, " only the "), (HUMAN, "only a person may"), (SKIPPING, "would skip git's hooks")],
    ids=["state and settings", "human acts", "git's hooks"],
)
def test_forbidden_commands_are_denied(refusal, scripts, words):
    assert [script for script in scripts.strip().splitlines() if words not in refusal(script)] == []


def test_the_agent_may_not_send_events_itself(refusal):
    assert "only the agent's host" in refusal("echo {} | tracegate check --hook=claude")


def test_every_command_that_takes_a_key_is_a_persons_act(refusal):
    def signing(command, words):
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from signing(command.get_command(context, name), f"{words} {name}")
        elif any("--key" in parameter.opts for parameter in command.params):
            yield f"{words} --key=k"

    acts = list(signing(cli, "tracegate"))
    assert "tracegate mandate grant --key=k" in acts
    assert [act for act in acts if not refusal(act)] == []


def test_a_script_is_split_as_the_shell_would():
    script = "a 'b c'\\ d \">\" 2>e <f <<X | g\nh; i\nX\n"
    found = [command for command in commands_in(script) if command.words]
    assert found == [Command(["a", "b c d", ">"], ["e"], ["h; i\n"]), Command(["g"], [], [])]


@given(
    st.lists(st.sampled_from([*"'\"\\$()`<>|;&#*~=\n\0 ", "<<", "EOF", "tee ", "cd ", "sh ", "cp ", "git ", "\udcff"]))
)
def test_no_script_of_stray_marks_crashes_the_reader_or_is_denied(pieces):
    assert shell_refusal("".join(pieces), "/nowhere", Protected(None)) is None


@pytest.mark.parametrize(
    ("script", "denied", "words"),
    [
        ("{} .tracegate/a", False, "cat ls head tail less more grep egrep rg jq diff cmp stat wc file du tree echo"),
        ("{} .tracegate/a", False, "printf test [ [[ cd pushd readlink realpath nl sha256sum md5sum for bat cut which"),
        ("{} .tracegate/a", False, "type man basename dirname"),
        ("{} cat .tracegate/a", False, "! { if then else elif while until do time command exec builtin env sudo nohup"),
        ("{} cat .tracegate/a", False, "nice timeout xargs uv uvx poetry pipx run -x 5s"),
        ("{} -c 'touch .tracegate/a'", True, "sh bash zsh dash fish script su watch expect"),
        ("{} -e 'open(\".tracegate\")'", True, "python3.12 node perl ruby awk sqlite3"),
        ("{} .tracegate/a b", False, "cp install rsync"),
        ("{} .git x", True, "rm rmdir mv chmod chown shred trash"),
        ("{} .claude; touch settings.json", True, "cd pushd"),
        ("lint {} .tracegate", False, "--exclude --extend-exclude --exclude-dir --ignore --ignore-glob -path -ipath"),
        ("sed {} p .tracegate/a", True, "-Ei --in-place=.bak"),
        ("find .tracegate {}", True, "-exec -execdir -ok -fprintf"),
        ("git {} .tracegate", True, "rm mv restore clean --output=a"),
        ("git {} a commit -n", True, "-C -c --git-dir --work-tree --namespace"),
        ("git commit {} -n", False, "-aF -C -c -t --message --file --author --date --trailer --template"),
        ("git {} --no-verif", True, "commit push merge"),
        ("tracegate review {} a", True, "approve reject override audit withdraw serve"),
        ("tracegate init {}", False, "-h --help"),
        ("touch ../other/{}", True, "managed-settings.json .git/hooks/a .git/tracegate/a .git/tracegate-clone"),
        ("touch ../other/{}", True, "tracegate/ledger.db .local/state/tracegate/a .Claude/settings.json"),
        ("touch .c{}/settings.json", True, "laud? l*"),
        ("cat {} a⏎tracegate init⏎END", False, "<<END <<-END <<\\END <<'END' <<\"END\""),
    ],
)
def test_each_program_and_option_is_known(refusal, script, denied, words):
    assert [word for word in words.split() if bool(refusal(script.format(word))) != denied] == []

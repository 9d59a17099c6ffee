"""Plans a validator that runs the framework's own check that the models and the migrations agree."""

import json
import posixpath
import re
from typing import NamedTuple

from tracegate.init.rendering import render
from tracegate.init.survey import Survey
from tracegate_validation.settings.pytest_settings import pytest_settings

MODEL = re.compile(r"\b(Column|mapped_column)\(|\btable=True\b")
# What SQLite cannot run: another database's own features, an ALTER outside a batch, and an async driver.
NEEDS_A_SERVER = re.compile(
    r"\b(postgresql|mysql|mssql|oracle)\.\w|\bop\.(alter_column|drop_constraint|create_\w+_(key|constraint))\(|\basync\b"
)
FLASK_APP = re.compile(r"^(def (create|make)_app\(|app(lication)?(: \S+)? = (flask\.)?\w*Flask\()", re.M)
ON_SCRATCH = "runs the migrations on a temporary SQLite database, and then `{}`"


class MigrationCheck(NamedTuple):
    """A `[[validators]]` table for the policy, and what to tell the user of it."""

    table: str
    note: str


def migration_check(survey: Survey) -> MigrationCheck | None:
    """Return the check for Django, Alembic or Flask-Migrate, if the project uses one of them."""
    files = survey.python_sources
    managers = (path for path in files if posixpath.basename(path) == "manage.py" and "django" in files[path])
    if manager := min(managers, key=len, default=None):
        return _django(survey, manager)
    environments = (path for path in files if posixpath.basename(path) == "env.py" and "alembic" in files[path])
    environment = min(environments, key=len, default=None)
    return _alembic(survey, posixpath.dirname(environment), files[environment]) if environment else None


def _django(survey: Survey, manager: str) -> MigrationCheck:
    # The tests' settings work wherever the tests do. The default ones may need secrets that CI lacks.
    settings = pytest_settings(survey.work, survey.folder).values
    module = settings.get("DJANGO_SETTINGS_MODULE") or settings.get("django_settings_module")
    command = ["python", manager, "makemigrations", "--check", "--dry-run", *[f"--settings={module}"] * bool(module)]
    table = render("migrations.toml", command=json.dumps(command, ensure_ascii=False), paths='["*.py"]')
    return MigrationCheck(table, "The policy's validator `migrations` runs `manage.py makemigrations --check`.")


def _alembic(survey: Survey, folder: str, environment: str) -> MigrationCheck:
    files, is_flask = survey.python_sources, "current_app" in environment
    own = [path for path in files if path.startswith(f"{folder}/")]
    elsewhere = _models_elsewhere(survey, own)
    paths = json.dumps(["models.py", "**/models/**/*.py", f"/{folder}/**/*.py", *elsewhere], ensure_ascii=False)
    flask = _flask_call(survey) if is_flask else None
    script = render("alembic-check.py", flask=flask, folder=folder, ini=_ini(survey))
    table = render("migrations.toml", command=f"[\"python\", \"-c\", '''\n{script}''']", paths=paths)
    if not any(NEEDS_A_SERVER.search(files[path]) for path in own):
        check = "flask db check" if is_flask else "alembic check"
        return MigrationCheck(table, f"The policy's validator `migrations` {ON_SCRATCH.format(check)}.")
    return MigrationCheck(
        re.sub(r"(?m)^(?=.)", "# ", table),
        "SQLite cannot run your migrations, so the policy's validator `migrations` is commented out. To use it, "
        "set MIGRATIONS_DATABASE_URL to a scratch database, here and in CI.",
    )


def _models_elsewhere(survey: Survey, migrations: list[str]) -> list[str]:
    """Return patterns for the files that define models, and do not say so by their names."""
    models = (path for path, text in survey.python_sources.items() if path not in migrations and MODEL.search(text))
    return [f"/{path}" for path in models if not re.search(r"(^|/)models(/.*)?\.py$", path)]


def _flask_call(survey: Survey) -> list[str]:
    """Return the arguments of `flask db`, with the application named if Flask would not find it."""
    files = survey.python_sources
    if files.keys() & {"app.py", "wsgi.py", "app/__init__.py"} or survey.path(".flaskenv") in survey.work.entries:
        return ["db"]
    app = min((path for path in files if FLASK_APP.search(files[path])), key=len, default=None)
    return ["--app", app, "db"] if app else ["db"]


def _ini(survey: Survey) -> str:
    found = (path for path in survey.files if posixpath.basename(path) == "alembic.ini")
    return min(found, key=len, default="alembic.ini")

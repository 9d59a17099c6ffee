"""What of a migration is measured, and what goes to a reviewer."""

import pytest

from tracegate_validation.source.migrations import without_generated_code
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.symbols import changed_symbols

PATH = "shop/migrations/0002_next.py"
DJANGO = """
from django.db import migrations, models
{}
class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [migrations.{}]
"""
INITIAL = DJANGO.format("", "CreateModel(name='Item', fields=[('name', models.CharField(max_length=40))])")
FUNCTIONS = "def fill(apps, editor): apps.a()\ndef empty(apps, editor): apps.b()"
ADDITIVE = """CreateModel AddIndexConcurrently RemoveIndex RenameIndex AddConstraint RemoveConstraint AlterConstraint
AlterModelOptions AlterModelManagers AlterModelTable AlterModelTableComment AlterUniqueTogether AlterIndexTogether
AlterOrderWithRespectTo TrigramExtension"""
ALEMBIC = """
from alembic import op
import sqlalchemy as sa
revision: str = "b2"
down_revision = "a1"
def upgrade():
    with op.batch_alter_table("item") as batch_op:
        {}
def downgrade():
    op.drop_column("item", "size")
"""


class Files:
    entries = ("shop/migrations/0001_initial.py",)

    def read(self, path):
        return INITIAL.encode()


def read(code, old=None):
    """The names of the symbols that are left to measure, and then the codes of the gaps."""
    before, after = ({PATH: Source.parse(PATH, text.encode())} if text else {} for text in (old, code))
    symbols, gaps = without_generated_code(changed_symbols(before, after), before, Files())
    return " ".join([*(each.id.partition("::")[2] for each in symbols), *(gap.code for gap in gaps)])


@pytest.mark.parametrize(
    ("functions", "step", "found"),
    [
        ("", "AddField('item', 'size', models.IntegerField(default=1))", ""),
        ("", "RenameField('item', 'name', 'title')", ""),
        ("", "AlterField(model_name='item', name='name', field=models.CharField(max_length=80))", ""),
        ("", "AlterField('item', 'name', models.TextField())", ""),
        ("", "AlterField('item', 'name', models.CharField(max_length=20))", "migration-drops-data"),
        ("", "AlterField('item', 'name', models.IntegerField())", "migration-drops-data"),
        ("", "RemoveField('item', 'name')", "migration-drops-data"),
        *(
            ("", f"{rename}, migrations.AlterField({field}, models.CharField(max_length={size}))", found)
            for rename, field in (
                ("RenameField('item', 'name', 'title')", "'item', 'title'"),
                ("RenameField(model_name='item', old_name='name', new_name='title')", "'item', 'title'"),
                ("RenameField('other', 'name', 'title')", "'item', 'name'"),
                ("RenameModel(old_name='Item', new_name='Thing')", "'thing', 'name'"),
                ("RenameModel('Other', 'Thing')", "'item', 'name'"),
                ("AddField('item', 'size', models.CharField(max_length=40))", "'item', 'size'"),
            )
            for size, found in ((39, "migration-drops-data"), (40, ""))
        ),
        *(("", f"{step}()", "") for step in ADDITIVE.split()),
        ("", "RunPython(code=migrations.RunPython.noop)", ""),
        (FUNCTIONS, "RunPython(fill, fill), migrations.RunPython(fill, empty)", "fill"),
        ("", "SeparateDatabaseAndState(database_operations=(migrations.RunSQL(''),))", "migration-runs-sql"),
        ("", "STEP", "migration-untested"),
        ("", "SeparateDatabaseAndState(state_operations=[migrations.DeleteModel('Item')])", ""),
        ("", "SeparateDatabaseAndState([migrations.DeleteModel('Item')])", "migration-drops-data"),
        ("", "RunSQL('UPDATE item SET name = 1')", "migration-runs-sql"),
        (FUNCTIONS, "RunPython(fill, reverse_code=empty)", "fill"),
        ("from shop import fill", "RunPython(fill)", "migration-untested"),
        ("", "Homemade()", "migration-untested"),
        ("RATE = 5", "AddIndex('item', index)", "<module>"),
    ],
)
def test_django(functions, step, found):
    assert read(DJANGO.format(functions, step)) == found


@pytest.mark.parametrize(
    ("step", "found"),
    [
        ("batch_op.add_column(sa.Column('size', sa.Integer()))", ""),
        ("batch_op.alter_column('name', existing_type=sa.VARCHAR(length=40), type_=sa.String(length=80))", ""),
        ("batch_op.alter_column('size', existing_type=sa.BIGINT(), type_=sa.Integer())", "migration-drops-data"),
        ("batch_op.drop_column('name')", "migration-drops-data"),
        ("op.execute('DELETE FROM item')", "migration-runs-sql"),
        ("fill(op.get_bind())", "upgrade"),
        ("op.run_async(fill)", "upgrade"),
        ("pass; 'Nothing yet.'; globals()['upgrade_' + name]()", ""),
        ("batch_op.alter_column('name', nullable=False)", ""),
        ("batch_op.alter_column('name', type_=sa.Text())", "migration-drops-data"),
        ("op.drop_table('item'); op.get_bind().exec_driver_sql('')", "upgrade migration-drops-data migration-runs-sql"),
    ],
)
def test_alembic(step, found):
    assert read(ALEMBIC.format(step)) == found


def test_an_edit_to_a_migration_on_the_base_goes_to_a_reviewer_unless_it_is_a_comment():
    assert read(INITIAL.replace("40", "80"), INITIAL) == "migration-edited"
    assert read(f"# Generated\n{INITIAL}", INITIAL) == ""


def test_other_code_in_a_migrations_folder_is_measured():
    assert read("def upgrade():\n    op.drop_table('a')") == "upgrade"


def test_a_reviewer_is_shown_each_risky_line():
    code = DJANGO.format("", "RemoveField('item', 'name'),\n        migrations.DeleteModel('Item')")
    _, [gap] = without_generated_code(changed_symbols({}, {PATH: Source.parse(PATH, code.encode())}), {}, Files())
    assert (gap.path, gap.line, gap.invariants) == (PATH, 6, ("coverage",))
    assert gap.reason.startswith(f"The migration {PATH} can lose data") and "production" in gap.remedy
    assert gap.evidence.splitlines() == [
        "line 6: operations = [migrations.RemoveField('item', 'name'),",
        "line 7: migrations.DeleteModel('Item')]",
    ]

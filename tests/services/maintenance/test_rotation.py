import pytest
from sqlalchemy import Text, select, text, type_coerce

from models.system.database import reading, transaction
from models.system.secret_key import fits
from models.system.secrets import checksum
from models.system.startup import open_instance
from models.values.errors import Conflict, Invalid
from services.maintenance import rotate_key, rotation
from tests.every_table import all_rows, fill_every_table
from tests.fixtures.instance import SECRET_KEY, both_databases

NEW_KEY = "a new key, of the operator's choice"


class PowerCut(BaseException):
    pass


@pytest.fixture
def key_file(instance):
    """The instance's key lives in its data folder."""
    instance.settings.secret_key = None
    (path := instance.settings.data_dir / "secret.key").write_text(SECRET_KEY)
    fill_every_table("Ada")
    return path


def stored_secrets():
    with reading() as db:
        queries = (select(type_coerce(each, Text)) for each in rotation.encrypted_columns())
        return [value for query in queries for value in db.connection().scalars(query) if value]


@both_databases
def test_every_secret_opens_with_the_new_key_alone(instance, key_file, monkeypatch):
    monkeypatch.setattr(rotation, "_ROWS_AT_ONCE", 2)
    for name in ("Bea", "Cem"):
        fill_every_table(name)
    before, seal = all_rows(), checksum("anything")
    assert rotate_key() == len(stored_secrets()) > 50
    open_instance(instance.settings)
    assert (all_rows(), checksum("anything")) == (before, seal)
    assert not any(fits(SECRET_KEY, value) for value in stored_secrets())
    assert [path.name for path in key_file.parent.glob("secret*")] == ["secret.key"]


def test_nothing_under_the_old_key_stays_in_the_files(instance, key_file):
    old = stored_secrets()
    rotate_key()
    content = b"".join(path.read_bytes() for path in key_file.parent.iterdir())
    assert not any(value.encode() in content for value in [*old, SECRET_KEY])


@pytest.mark.parametrize(("step", "is_rotated"), [("store_key", False), ("adopt_next_key", True)])
def test_a_crash_just_before_or_after_the_commit_loses_nothing(
    instance, key_file, monkeypatch, step, is_rotated
):
    before, original = all_rows(), getattr(rotation, step)

    def crash(*arguments):
        if not is_rotated:
            original(*arguments)
        raise PowerCut

    with monkeypatch.context() as crashing:
        crashing.setattr(rotation, step, crash)
        with pytest.raises(PowerCut):
            rotate_key(NEW_KEY)
    open_instance(instance.settings)
    assert (all_rows(), key_file.read_text()) == (before, NEW_KEY if is_rotated else SECRET_KEY)
    assert rotate_key()


def test_a_damaged_value_is_named_and_nothing_changes(key_file):
    with transaction() as db:
        db.exec(text("UPDATE undo_record SET steps = 'junk'"))
    before = stored_secrets()
    with pytest.raises(Invalid, match=r"undo_record\.steps"):
        rotate_key()
    assert (stored_secrets(), key_file.read_text()) == (before, SECRET_KEY)


@both_databases
def test_it_is_refused_while_the_database_is_in_use(instance, key_file):
    second = open_instance(instance.settings)
    with pytest.raises(Conflict, match="Stop all its processes"):
        rotate_key()
    assert all(fits(SECRET_KEY, value) for value in stored_secrets())
    second.engine.dispose()


def test_a_key_from_the_environment_is_replaced_by_one_that_the_operator_gives(instance, user, kalends):
    for given, cause in ((None, "--key-stdin"), ("short", "16 characters"), (SECRET_KEY, "present key")):
        with pytest.raises(Invalid, match=cause):
            rotate_key(given)
    instance.engine.dispose()
    assert "Set KALENDS_SECRET_KEY" in kalends("rotate-key", "--key-stdin", stdin=f"{NEW_KEY}\r\n").stdout
    assert all(fits(NEW_KEY, value) for value in stored_secrets())
    with pytest.raises(Invalid, match="secret key is not the one"):
        open_instance(instance.settings)


def test_a_mistyped_data_folder_does_not_pass_for_a_rotation(instance):
    with pytest.raises(Conflict, match="no users"):
        rotate_key(NEW_KEY)

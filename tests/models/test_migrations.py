from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from models.system.database import reading
from models.system.discovery import modules_in
from tests.fixtures.instance import both_databases


@both_databases
def test_the_migrations_build_exactly_the_declared_tables(instance):
    modules_in("models.tables")
    with reading() as db:
        assert compare_metadata(MigrationContext.configure(db.connection()), SQLModel.metadata) == []

import pytest

from tests.providers.contract.calendar import Calendar


@pytest.fixture
def calendar(subject):
    return Calendar(subject)

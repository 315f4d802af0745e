import pytest

from tests.support.talks import talks_api


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path / 'data' / 'talks.sqlite'}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "sqlite" else found.new_database()


@pytest.fixture
def api(translator, database):
    with talks_api(translator.engine, database) as api:
        yield api

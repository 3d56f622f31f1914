import pytest
from django.contrib.auth.models import User

from tests.accounts.provider import provider_for
from tests.accounts.support import PASSWORD
from tests.support import make_study


@pytest.fixture
def ada(db):
    return User.objects.create_superuser("ada", "ada@clinic.example", PASSWORD)


@pytest.fixture
def hosted(settings):
    settings.SECOND_FACTOR_REQUIRED = True


@pytest.fixture
def study(db, tmp_path):
    return make_study(tmp_path / "source", images=1, size=(256, 192), proposals=[(40, 40, 0.9)])


@pytest.fixture
def provider(settings):
    yield from provider_for(settings)

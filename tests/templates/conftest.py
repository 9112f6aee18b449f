import pytest

from fewshot_mobile.runtime.bundle.shipped_models import shipped_models


@pytest.fixture(scope="session", params=sorted(shipped_models()))
def shipped(request):
    return shipped_models()[request.param]

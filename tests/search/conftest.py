import pytest


@pytest.fixture(params=["awaiting the batch", "embedded"])
def settle(request, api):
    """Call it after storing. A search must give the same before the batch and after it."""
    return api.deployment.flush if request.param == "embedded" else lambda: None

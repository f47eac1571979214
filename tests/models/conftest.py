import pytest

from tests.models.hosted import KEY


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in ("API_KEY", "BASE_URL", "CUSTOM_HEADERS"):
        for provider in ("OPENAI", "ANTHROPIC", "DEEPSEEK", "ZAI", "OPENROUTER"):
            monkeypatch.delenv(f"{provider}_{name}", raising=False)
    monkeypatch.setenv("TEST_KEY", KEY)

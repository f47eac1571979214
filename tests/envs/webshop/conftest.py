import pytest

from tests.envs.webshop.catalogue import write_catalogue
from vrl_plugins_envs.webshop import WebShop


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return write_catalogue(tmp_path_factory.mktemp("webshop"))


@pytest.fixture
def env(folder):
    return WebShop(data=folder)

"""Old names, until training has followed."""

from ..custom_module import CustomModule, NetworkError  # noqa: F401
from . import CustomNetwork


def OwnPolicy(code, rules, seed):
    return CustomModule(CustomNetwork(code, {}, seed), rules)

"""Old names, until training has followed."""

from pathlib import Path

from ...loading.spec import parse_agent
from . import NetworkCode as _NetworkCode


def split_network(text: str) -> tuple[Path, str]:
    spec = parse_agent(text)
    if spec.kind != "file":
        raise ValueError(f"A network is named as file.py or file.py:Class, not as {text!r}.")
    return spec.path, spec.attribute


class NetworkCode(_NetworkCode):
    @classmethod
    def named(cls, text: str) -> "NetworkCode":
        return cls.read(*split_network(text))

"""A user's torch module. Whatever goes wrong in it is named in one line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Rules, as_history

from ..._util.seeds import fork_rng
from ..agent import Floats, Ints
from ..errors import describe
from ..player import Query
from .custom import CustomNetwork
from .encoding import NUM_CHOICES, WholeEncoding

LOWEST = -1e4  # Of a legal action's logit. Minus infinity would make the entropy NaN.
ROWS_AT_ONCE = 4096


class NetworkError(ValueError):
    """A mistake in a user's network."""


class CustomModule(nn.Module):
    """From the rows of a `WholeEncoding` to the logits of the choices, with illegal ones sunk."""

    def __init__(self, custom: CustomNetwork, rules: Rules) -> None:
        super().__init__()
        self.code = custom.code
        with self.blamed("could not be made"):
            with fork_rng(custom.seed):  # A file that seeds torch must not fix every run.
                maker = self.code.maker
            with fork_rng(custom.seed):
                self.network = maker(rules)
            if not isinstance(self.network, nn.Module):
                raise self.mistake(f"is no torch.nn.Module, but {type(self.network).__name__}")
            self.history = as_history(getattr(self.network, "history", 0))
        if custom.weights:
            self.load(custom.weights)
        self.eval()

    def forward(self, inputs: Tensor) -> Tensor:
        legal, obs, events = inputs.tensor_split([NUM_CHOICES, NUM_CHOICES + OBSERVATION_SIZE], 1)
        obs = obs.clone(memory_format=torch.contiguous_format)  # The network may change it.
        with self.blamed("failed"):
            logits = self.network(obs, events.long()) if self.history else self.network(obs)
        shape = len(inputs), NUM_ACTIONS
        if not isinstance(logits, Tensor) or logits.shape != shape:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise self.mistake(f"must return logits of shape {shape}, not {found}")
        if not (highest := logits.detach().max()) < torch.inf:
            raise self.mistake(f"returned {'NaN' if highest.isnan() else 'infinity'} as a logit")
        return torch.addcmul(
            (legal - 1) * (-2 * LOWEST), logits[:, :NUM_CHOICES].clamp(min=LOWEST), legal
        )

    def weights(self) -> dict[str, NDArray[Any]]:
        with self.blamed("has weights that cannot be stored"):
            state = self.network.state_dict()
            return {
                name: np.array(tensor.cpu().numpy(), order="C") for name, tensor in state.items()
            }

    def load(self, weights: Mapping[str, NDArray[Any]]) -> None:
        try:
            self.network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        except RuntimeError as error:
            first = " ".join(str(error).split("\n")[1:2]).strip(" \t.")
            raise self.mistake(f"does not fit the stored weights: {first:.300}") from None

    def mistake(self, what: str) -> NetworkError:
        return NetworkError(f"The network {self.code} {what}.")

    @contextmanager
    def blamed(self, what: str) -> Iterator[None]:
        try:
            yield
        except NetworkError:
            raise
        except (Exception, SystemExit) as error:
            raise self.mistake(f"{what}. {describe(error)}") from error


class CustomPolicy:
    def __init__(self, custom: CustomNetwork, rules: Rules, fields: Sequence[str]) -> None:
        self._module, self._encoding = CustomModule(custom, rules), WholeEncoding(fields)
        self.history = self._module.history

    @torch.no_grad()
    def logits(self, query: Query) -> tuple[Floats, Ints]:
        inputs, orders = self._encoding.rows(query.observations, query.masks, query.histories)
        parts = torch.split(torch.from_numpy(inputs), ROWS_AT_ONCE)
        return torch.cat([self._module(part) for part in parts]).numpy(), orders

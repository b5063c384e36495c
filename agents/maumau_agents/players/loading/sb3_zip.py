"""A `MaskablePPO` model that the user saved, read as data: none of its pickles is ever loaded.

SB3 writes a readable summary beside each pickle, and that says enough to rebuild its stock policy.
"""

import base64
import io
import json
import pickletools
import re
import zipfile
from typing import Any

import numpy as np

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, Rules

from ..._util.extras import require_extra
from ..agent import Ints
from ..player import Capabilities, Player, Query

MAX_ZIP_BYTES = 2**30

_STOCK_POLICIES = "sb3_contrib.common.maskable.policies"
_STOCK_EXTRACTOR = r"<class 'stable_baselines3\.common\.torch_layers\.(Flatten|Combined)Extractor'>"
_STOCK_ACTIVATION = r"<class 'torch\.nn\.modules\.activation\.(?!PReLU|Multihead)(\w+)'>"
_PART = r"'(\w+)'[:,] Box\([^()]*\((\d+),\)"  # The name and length of each in a `Dict` space.
_IN_A_BOT_FILE = (
    "If you trust it, load it in a bot file: see 'A zip in a bot file' in docs/agents.md."
)


class ZipPlayer(Player):
    """Plays the policy's most likely legal action."""

    def __init__(self, data: bytes, name: str, rules: Rules, seed: int) -> None:
        super().__init__(rules, seed)
        summary, weights = _read(data, name)
        try:
            self._activation = _stock_activation(summary, name)
            self._layers = _policy_layers(weights)
            self._parts = _input_parts(summary, self._layers, name)
            scaled = _was_scaled(summary)
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"{name} is no saved MaskablePPO model: {error!r}.") from None
        history = self._parts.get("history", 0)
        self.capabilities = Capabilities(history=history, has_probabilities=True, lockstep=True)
        if scaled:
            raise ValueError(
                f"{name} was trained on scaled observations, as VecNormalize gives them, and a zip "
                f"does not hold the scaling. {_IN_A_BOT_FILE}"
            )

    def act_on(self, query: Query) -> Ints:
        import torch

        parts: Any = {"observation": query.observations, "history": query.histories}
        values = torch.from_numpy(np.hstack([parts[key] for key in self._parts], dtype=np.float32))
        for depth, (weight, bias) in enumerate(self._layers):
            values = torch.addmm(bias, self._activation(values) if depth else values, weight.T)
        return np.asarray(np.where(query.masks, values.numpy(), -np.inf).argmax(axis=1))


def _read(data: bytes, name: str) -> tuple[Any, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ZIP_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_ZIP_BYTES >> 20:,} MB")
            if "policy.pth" not in archive.namelist():
                raise ValueError("it holds other files, so unpack it first")
            summary, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    except Exception as error:
        raise ValueError(f"{name} is no saved MaskablePPO model: {error}.") from error
    require_extra("train", "A MaskablePPO zip", "torch")
    import torch

    try:
        return summary, torch.load(io.BytesIO(weights), "cpu", weights_only=True)
    except Exception as error:  # Its message would advise to turn the safeguard off.
        raise ValueError(f"{name} holds more than plain weights. {_IN_A_BOT_FILE}") from error


def _stock_activation(summary: Any, name: str) -> Any:
    """The activation between its layers, if the policy has no code of its own."""
    import torch

    options = summary["policy_kwargs"]
    activation = options.get("activation_fn", str(torch.nn.Tanh))
    extractor = options.get("features_extractor_class")
    if (module := summary["policy_class"]["__module__"]) != _STOCK_POLICIES:
        own = f"a policy from {module}"
    elif extractor and not re.fullmatch(_STOCK_EXTRACTOR, extractor):
        own = "a feature extractor"
    elif stock := re.fullmatch(_STOCK_ACTIVATION, activation):
        return getattr(torch.nn, stock[1])().eval()
    else:
        own = "an activation"
    raise ValueError(
        f"{name} has {own} that is not MaskablePPO's stock one, and only the code in the zip "
        f"could rebuild it. {_IN_A_BOT_FILE}"
    )


def _policy_layers(weights: Any) -> list[tuple[Any, Any]]:
    hidden = [
        key for key in weights if re.fullmatch(r"mlp_extractor\.policy_net\.\d+\.weight", key)
    ]
    names = [*(key.removesuffix(".weight") for key in hidden), "action_net"]
    return [(weights[f"{name}.weight"].float(), weights[f"{name}.bias"].float()) for name in names]


def _input_parts(summary: Any, layers: list[tuple[Any, Any]], name: str) -> dict[str, int]:
    """The length of the observation and of any history, in the order of the policy's inputs."""
    found = re.findall(_PART, summary["observation_space"].get("spaces", ""))
    parts = {key: int(length) for key, length in found if key in ("observation", "history")}
    inputs, actions = layers[0][0].shape[1] - parts.get("history", 0), len(layers[-1][1])
    if (inputs, actions) != (OBSERVATION_SIZE, NUM_ACTIONS):
        raise ValueError(
            f"{name} is a model for another environment: it takes {inputs} values and has "
            f"{actions} actions, not {OBSERVATION_SIZE} and {NUM_ACTIONS}."
        )
    return parts or {"observation": OBSERVATION_SIZE}


def _was_scaled(summary: Any) -> bool:
    """A model keeps the last observations that it trained on, and ours lie between 0 and 1."""
    if summary.get("_last_obs") is None:
        return summary.get("_last_original_obs") is not None
    pickled = base64.b64decode(summary["_last_obs"][":serialized:"])
    constants = [constant for _, constant, _ in pickletools.genops(pickled)]  # Listed, not run.
    start = constants.index("observation") if "observation" in constants else 0
    buffers = [value for value in constants[start:] if isinstance(value, bytes | bytearray)]
    raw = [buffer for buffer in buffers if len(buffer) >= OBSERVATION_SIZE][0]  # noqa: RUF015
    values = np.frombuffer(raw, "f8" if "f8" in constants else "f4")
    return bool(values.min() < 0 or values.max() > 1)

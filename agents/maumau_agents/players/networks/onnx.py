"""ONNX models: `observation` [n, 256] and `action_mask` [n, 41] in, `probabilities` [n, 41] out."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, OBSERVATION_VERSION, PASS, Rules, __version__

from ..._util.extras import require_extra
from ..agent import Ints, Probabilities
from ..player import Capabilities, Player, Query, one_hot, sample
from .agent_file import AgentFile, differences
from .encoding import NEW_SUITS, NUM_CHOICES, REAL_ACTIONS, suit_key_weights

INPUTS, OUTPUT = {"observation": OBSERVATION_SIZE, "action_mask": NUM_ACTIONS}, "probabilities"
METADATA = "maumau"  # The key of our header in a model that we export.
OPSET, IR_VERSION = 13, 7  # Old enough for any runtime of the last years.

_VERSIONS = {"format_version": 1, "observation_version": OBSERVATION_VERSION}
_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}  # Others are spelled as NumPy's.


def read_model(path: Path) -> tuple[bytes, Rules | None]:
    """The model with any weights that lie beside it, and the rules that we exported it for."""
    require_extra("onnx", "An ONNX agent", "onnx", "onnxruntime")
    import onnx

    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
        headers = [json.loads(p.value) for p in model.metadata_props if p.key == METADATA]
        if headers and any(headers[0][key] != known for key, known in _VERSIONS.items()):
            raise ValueError("it is from another release of maumau")
        return model.SerializeToString(), Rules.from_dict(headers[0]["rules"]) if headers else None
    except Exception as error:
        raise ValueError(f"{path} is no usable ONNX model: {error!s:.200}") from error


class OnnxPlayer(Player):
    """Draws every move from the model's probabilities, calls and catches too."""

    capabilities = Capabilities(has_probabilities=True, lockstep=True)

    def __init__(
        self, model: bytes, name: str, made_for: Rules | None, rules: Rules, seed: int
    ) -> None:
        super().__init__(rules, seed)
        self._model, self._name, self._session = model, name, _start_session(model, name)
        self.weights_sha256 = hashlib.sha256(model).hexdigest()
        self.unfamiliar_rules = differences(rules, made_for) if made_for else ()
        inputs = {node.name: node for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        if inputs.keys() != INPUTS.keys() or OUTPUT not in outputs:
            raise ValueError(
                f"{name} must take observation and action_mask, and give {OUTPUT}. "
                f"It takes {', '.join(inputs)}, and gives {', '.join(outputs)}."
            )
        for key, width in INPUTS.items():
            shape = [size if isinstance(size, int) else "n" for size in inputs[key].shape]
            if shape not in (["n", width], ["n", "n"]):
                raise ValueError(f"{name} must take {key} as [n, {width}] for any n, not {shape}.")
        self._types = [_TYPES.get(inputs[key].type, inputs[key].type[7:-1]) for key in INPUTS]

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_session"}
        return type(self), (self._model, self._name, None, self.rules, 0), state

    def probabilities_of(self, query: Query) -> Probabilities:
        masks = query.masks
        chances, rows = one_hot(np.full(len(masks), PASS)), np.flatnonzero(masks.any(axis=1))
        if not len(rows):
            return chances
        arrays = query.observations[rows].astype(self._types[0]), masks[rows].astype(self._types[1])
        (answer,) = self._session.run([OUTPUT], dict(zip(INPUTS, arrays, strict=True)))
        if np.shape(answer) != arrays[1].shape:
            raise ValueError(f"{OUTPUT} must have shape {arrays[1].shape}, not {np.shape(answer)}.")
        legal = np.where(masks[rows], answer, 0).astype(np.float64)
        sums = legal.sum(axis=1, keepdims=True)
        if (legal < 0).any() or not np.allclose(sums, 1, atol=1e-2):
            raise ValueError(
                f"{OUTPUT} must add up to 1 over the legal actions, with none below 0."
            )
        chances[rows] = legal / sums
        return chances

    def act_on(self, query: Query) -> Ints:
        return sample(self.probabilities_of(query), self._rng)


def _start_session(model: bytes, name: str) -> Any:
    # ONNX Runtime reports to Microsoft by default. Only this variable, which it reads as it starts,
    # stops that wholly. The call is for a runtime that the user's own code has started already.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # Errors are raised anyway.
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise ValueError(f"ONNX Runtime cannot run {name}: {error!s:.300}") from error


def to_onnx(agent: AgentFile, rules: Rules) -> bytes:
    """One of our perceptrons as a whole player, for a table with these rules."""
    require_extra("onnx", "An export", "onnx")
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def op(kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and name its output. An input is such a name, or a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, f"constant_{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(helper.make_node(kind, names, [f"{kind}_{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def floats(values: Any) -> Any:
        return np.ascontiguousarray(values, np.float32)

    def flags(name: str) -> str:
        return op("Cast", op("Cast", name, to=TensorProto.BOOL), to=TensorProto.FLOAT)

    # The order of the suits: count the suits that outrank each, and find the row with those places.
    keys = op("Gemm", flags("observation"), suit_key_weights(), floats(-np.arange(4)))
    leads = op(
        "Greater", op("Unsqueeze", keys, np.array([1])), op("Unsqueeze", keys, np.array([2]))
    )
    places = op("ReduceSum", flags(leads), np.array([2]), keepdims=0)
    orders = op("ArgMax", op("MatMul", places, floats(NEW_SUITS.T)), axis=1, keepdims=0)

    # The features, and the perceptron.
    sources, scales = agent.encoding.layout
    sources[:, NUM_CHOICES:] += NUM_ACTIONS
    both = op("Concat", flags("action_mask"), "observation", axis=1)
    values = op("Mul", op("GatherElements", both, op("Gather", sources, orders), axis=1), scales)
    for depth, (weight, bias) in enumerate(agent.networks["policy"]):
        values = op("Gemm", op("Relu", values) if depth else values, weight, bias, transB=1)

    # By real action. A catch outranks all, then the calls. With no legal action, it passes.
    logits = op("GatherElements", values, op("Gather", REAL_ACTIONS.argsort(), orders), axis=1)
    logits = op("Pad", logits, np.array([0, 0, 0, NUM_ACTIONS - NUM_CHOICES]))
    logits = op("Add", logits, floats([0] * NUM_CHOICES + [1e10, 2e10, 3e10]))
    illegal = floats(np.where(np.arange(NUM_ACTIONS) == PASS, -1e10, -2e10))
    logits = op("Where", op("Cast", "action_mask", to=TensorProto.BOOL), logits, illegal)
    nodes.append(helper.make_node("Softmax" if agent.sampled else "Hardmax", [logits], [OUTPUT]))

    observation, mask, output = (
        helper.make_tensor_value_info(name, kind, ["n", width])
        for name, kind, width in (
            ("observation", TensorProto.FLOAT, OBSERVATION_SIZE),
            ("action_mask", TensorProto.INT8, NUM_ACTIONS),
            (OUTPUT, TensorProto.FLOAT, NUM_ACTIONS),
        )
    )
    model = helper.make_model(
        helper.make_graph(nodes, "maumau", [observation, mask], [output], constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="maumau",
        producer_version=__version__,
    )
    helper.set_model_props(model, {METADATA: json.dumps(_VERSIONS | {"rules": rules.to_dict()})})
    return bytes(model.SerializeToString())

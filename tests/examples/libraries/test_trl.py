import csv
import json
import sys

import pytest
import transformers
from datasets import Dataset
from gymnasium.error import ResetNeeded
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from maumau_agents import TextEnv

pytestmark = pytest.mark.usefixtures("language_models_on_path")


def caller():
    """A model with Qwen's chat format, and the settings under which it only draws or passes."""
    calls = [{"name": "play", "arguments": {"move": move}} for move in ("DRAW", "PASS")]
    words = Tokenizer(models.WordLevel({"?": 0, "<|im_end|>": 1}, unk_token="?"))
    words.pre_tokenizer, words.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    words.add_tokens([f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls])
    words.add_tokens(["<|im_start|>assistant\n"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        eos_token="<|im_end|>",
        pad_token="<|im_end|>",
        chat_template=qwen2_5_chat_template,
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        eos_token_id=1,
    )
    bias = [[[2], 51.0], [[3], 50.0], [[2, 1], 100.0], [[3, 1], 100.0]]
    return transformers.LlamaForCausalLM(config), tokenizer, {"sequence_bias": bias}


def test_the_trainer_plays_whole_matches_and_is_paid_for_every_move(tmp_path):
    from trl_tools import MauMau

    options, rollouts = {"reward": "advantage", "guide": "expert", "samples": 16}, []

    def spy(prompts, completions, environments, seed, **_):
        paid = [environment.get_reward() for environment in environments]
        rollouts.extend(zip(seed, prompts, completions, paid, strict=True))
        return [0.0] * len(seed)

    transformers.set_seed(0)
    model, tokenizer, generation = caller()
    config = GRPOConfig(
        tmp_path,
        per_device_train_batch_size=4,
        num_generations=2,
        max_steps=2,
        max_completion_length=1000,
        generation_kwargs=generation,
        max_tool_calling_iterations=12,
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
        bf16=False,
    )
    trainer = GRPOTrainer(
        model,
        spy,
        config,
        Dataset.from_dict({"seed": range(4)}),
        processing_class=tokenizer,
        environment_factory=lambda: MauMau(**options),
    )
    trainer.train()

    env, finished = TextEnv("prsi", **options), 0
    for seed, prompt, messages, paid in rollouts:
        text, over, owed = env.reset(seed=seed)[0], False, 0
        assert prompt[0]["content"].endswith(text.partition("a legal move.")[2])
        assert "tool `play`" in prompt[0]["content"] and "Move:" not in prompt[0]["content"]
        for call, answer in zip(messages[::2], messages[1::2], strict=False):
            if not over:
                move = call["tool_calls"][0]["function"]["arguments"]["move"]
                text, reward, over, _, _ = env.step(move)
                owed += reward
                assert answer["content"] == text
        finished += env.game.is_over
        assert paid == pytest.approx(owed) if over else paid <= owed - 1
    assert len(rollouts) == 8 and finished
    logged = trainer.state.log_history[0]["rewards/MauMau/mean"]
    assert logged == pytest.approx(sum(paid for *_, paid in rollouts[:4]) / 4)


def test_silence_loses_and_an_opponents_failure_is_not_lost_in_a_tool_call():
    from trl_tools import MauMau

    silent = MauMau()
    silent.reset(seed=0)
    assert silent.get_reward() == -1

    failing = MauMau(opponent=lambda view: 1 // (view.turn < 4) * view.legal_actions[-1])
    failing.reset(seed=0)
    with pytest.raises(ZeroDivisionError):  # TRL shows this to the model, and goes on.
        for _ in range(9):
            failing.play("DRAW")
    with pytest.raises(ResetNeeded):
        failing.get_reward()


def test_the_example_learns(tmp_path, monkeypatch):
    from train_grpo import main

    flags = "--warm-matches 1000 --steps 120 --points 1 --matches 300"
    monkeypatch.setattr(sys, "argv", ["train_grpo.py", "--out", f"{tmp_path}/run", *flags.split()])
    main()
    with (tmp_path / "run" / "curve.csv").open() as file:
        untrained, warm, trained = csv.DictReader(file)
    assert float(untrained["unusable"]) > 0.5 > float(warm["unusable"])
    assert float(trained["low"]) > float(warm["high"])
    assert (tmp_path / "run" / "curve.png").read_bytes().startswith(b"\x89PNG")

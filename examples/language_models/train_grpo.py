"""Train a language model with TRL's GRPO on the reward for each move, and show its curve.

A warm start on the transcripts of a careless player teaches it to name legal moves. GRPO then tries
several replies to each position of the model's own matches against `greedy`.
"""

import argparse
import csv
import os
import time
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # TRL's trainers report their use. Read on import.

import pyarrow.parquet as pq
import torch
import transformers
from datasets import Dataset
from matplotlib.figure import Figure
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from maumau_agents import TextAgent, TextEnv, evaluate, write_dataset

RULES = "prsi"
INSTRUCTION = 'Play Mau Mau. Reply with "Move: " and a legal move.'
# The small model's words. Each fact is one, and a reply is the move alone.
WORDS = r"Top \w+|\w+ wished|\d+ owed|has \d+|- \w+|\b[0-9A-Z_]{2,}\b"
TEMPLATE = (
    "{% for m in messages if m.role != 'system' %}"
    "{{ m.content }}{{ '<reply>' if m.role == 'user' else '<end>' }}{% endfor %}"
)


def as_prompt(text):
    """The position at the end of a text. The rules and the story would cost far more."""
    position = text[text.rindex("Top ") :]
    return [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": position}]


def transcripts(flags):
    """The choices of `greedy`, half of them made at random, as prompts and completions."""
    folder, matches = flags.out / "transcripts", flags.warm_matches
    write_dataset("builtin:greedy", folder, RULES, matches, flags.seed, epsilon=0.5, chat=True)
    return [
        {"prompt": as_prompt(text["content"]), "completion": [reply]}
        for messages in pq.read_table(folder)["messages"].to_pylist()
        for text, reply in zip(messages[::2], messages[1::2], strict=True)
    ]


def small_model(examples):
    """A transformer of two layers, from nothing."""
    words = Tokenizer(models.WordLevel(unk_token="<unknown>"))
    words.pre_tokenizer = pre_tokenizers.Split(Regex(WORDS), "removed", invert=True)
    texts = (m["content"] for row in examples for m in (row["prompt"][-1], *row["completion"]))
    special = ["<end>", "<reply>", "<unknown>"]
    words.train_from_iterator(texts, trainers.WordLevelTrainer(special_tokens=special))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.08,  # The default suits far wider models.
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    return transformers.LlamaForCausalLM(config), tokenizer


class Matches:
    """The model's matches. A row of the data set names one, whose prompt is read when due."""

    def __init__(self, flags):
        self.envs, guide = [], "builtin:expert"
        # The trainer reads a batch ahead, so a match takes part in every third only.
        for _ in range(3 * flags.positions):
            env = TextEnv(RULES, reward="advantage", on_invalid="random", guide=guide, samples=32)
            self.envs.append(env)
            guide = env.guide
        first_seed = flags.seed * len(self.envs)
        self.texts = [env.reset(seed=first_seed + n)[0] for n, env in enumerate(self.envs)]
        rows = [row % len(self.envs) for row in range(flags.steps * flags.positions)]
        self.dataset = Dataset.from_dict({"match": rows}).with_transform(self.with_prompts)

    def with_prompts(self, rows):
        return {**rows, "prompt": [as_prompt(self.texts[match]) for match in rows["match"]]}

    def advantage(self, completions, match, **_):
        """Judge every reply, and go on with the last of each group."""
        replies = list(zip(match, (chat[0]["content"] for chat in completions), strict=True))
        rewards = [self.envs[number].judge(reply) for number, reply in replies]
        for number, reply in dict(replies).items():
            text, _, over, _, _ = self.envs[number].step(reply)
            self.texts[number] = self.envs[number].reset()[0] if over else text
        return rewards


class Curve(transformers.TrainerCallback):
    """Measures the model on deals that it never trains on. It samples replies, as in training."""

    def __init__(self, model, tokenizer, flags):
        self.model, self.tokenizer, self.flags = model, tokenizer, flags
        self.points, self.seconds, self.clock = [], 0, time.process_time()

    @torch.no_grad()
    def ask(self, texts):
        chats = [as_prompt(text) for text in texts]
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(self.model.device)
        sampling = {"do_sample": True, "top_k": 0, "max_new_tokens": self.flags.reply_tokens}
        replies = self.model.generate(**inputs, **sampling)[:, inputs["input_ids"].shape[1] :]
        return self.tokenizer.batch_decode(replies, skip_special_tokens=True)

    def measure(self, stage, steps=0):
        self.seconds += time.process_time() - self.clock
        self.model.eval()
        agent = TextAgent(self.ask, retries=0, history=1024, batched=True)
        flags = self.flags
        (result,) = evaluate([agent], ["builtin:greedy"], RULES, flags.matches, flags.test_seed)
        (low, high), unusable = result.ci95, result.unusable_replies / result.replies
        print(
            f"{stage}, step {steps}: won {result.win_rate:.1%} of {result.matches} matches against "
            f"greedy (95% interval {low:.1%} to {high:.1%}); {unusable:.1%} of replies unusable"
        )
        point = {"stage": stage, "steps": steps, "seconds": self.seconds, "unusable": unusable}
        self.points.append(point | {"win_rate": result.win_rate, "low": low, "high": high})
        self.save()
        self.model.train()
        self.clock = time.process_time()

    def on_step_end(self, args, state, control, **_):
        step, last = state.global_step, state.max_steps
        if step in {last // 2**halvings for halvings in range(self.flags.points)}:
            self.measure("GRPO", step)

    def save(self):
        out = self.flags.out
        self.model.save_pretrained(out / "model")
        self.tokenizer.save_pretrained(out / "model")
        with (out / "curve.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, self.points[0])
            writer.writeheader()
            writer.writerows(self.points)
        column = {key: [point[key] for point in self.points[1:]] for key in self.points[0]}
        axes = Figure().subplots()
        axes.plot(column["steps"], column["win_rate"], marker="o")
        axes.fill_between(column["steps"], column["low"], column["high"], alpha=0.2)
        axes.set(xlabel="steps of GRPO after the warm start", ylabel="wins against greedy")
        axes.figure.savefig(out / "curve.png")


def parse_flags():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="a new folder for the model and its curve")
    add("--model", help="a pretrained chat model's name or folder (default: a small new one)")
    add("--warm-matches", type=int, default=2000, help="matches for the warm start")
    add("--warm-rate", type=float, default=3e-3, help="its learning rate")
    add("--steps", type=int, default=1600, help="steps of GRPO")
    add("--rate", type=float, default=3e-4, help="their learning rate")
    add("--positions", type=int, default=16, help="positions in a step")
    add("--replies", type=int, default=8, help="replies to each position")
    add("--reply-tokens", type=int, default=1, help="a pretrained model needs 8")
    add("--points", type=int, default=4, help="points of the curve during GRPO")
    add("--matches", type=int, default=2000, help="matches for each point")
    add("--seed", type=int, default=0)
    add("--test-seed", type=int, default=1, help="fixes the deals of those matches")
    flags = parser.parse_args()
    if flags.out.exists():
        parser.error(f"{flags.out} exists. Name a new folder.")
    return flags


def main():
    flags = parse_flags()
    transformers.set_seed(flags.seed)
    examples = transcripts(flags)
    if flags.model:
        model = transformers.AutoModelForCausalLM.from_pretrained(flags.model, dtype="float32")
        tokenizer = transformers.AutoTokenizer.from_pretrained(flags.model)
    else:
        model, tokenizer = small_model(examples)
    tokenizer.padding_side = "left"
    shared = {
        "output_dir": flags.out,
        "seed": flags.seed,
        "bf16": False,
        "activation_checkpointing": False,
        "dataloader_pin_memory": False,
        "logging_steps": 100,
        "save_strategy": "no",
        "report_to": "none",
    }
    curve = Curve(model, tokenizer, flags)
    curve.measure("untrained")

    config = SFTConfig(
        learning_rate=flags.warm_rate,
        per_device_train_batch_size=2 * flags.positions,
        num_train_epochs=1,
        **shared,
    )
    dataset = Dataset.from_list(examples)
    SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer).train()
    curve.measure("warm start")

    config = GRPOConfig(
        learning_rate=flags.rate,
        per_device_train_batch_size=flags.positions * flags.replies,
        num_generations=flags.replies,
        max_completion_length=flags.reply_tokens,
        max_steps=flags.steps,
        shuffle_dataset=False,
        entropy_coef=0.02,
        **shared,
    )
    matches = Matches(flags)
    trainer = GRPOTrainer(
        model, matches.advantage, config, matches.dataset, processing_class=tokenizer
    )
    trainer.add_callback(curve)
    trainer.train()


if __name__ == "__main__":
    main()

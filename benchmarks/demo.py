"""What the agent of `make demo` wins. Its budget is time, so run both on a quiet machine."""

from figures import ROOT, SEED, machine, store, win_rate

from maumau_agents import evaluate

RUN, MATCHES = ROOT / "runs" / "demo", 10_000

if __name__ == "__main__":
    results = evaluate([RUN], ["greedy", "expert-v2", "champion-v1"], matches=MATCHES, seed=SEED)
    rows = [[f"`{result.opponent}`", win_rate(result)] for result in results]
    method = (
        f"One run on {machine()}. A row is {MATCHES:,} matches, with its 95% interval. "
        f"Of their {results.rounds:,} rounds, {results.blocked_rounds} were blocked."
    )
    store("demo", ["against", "the demo's agent wins"], rows, method)

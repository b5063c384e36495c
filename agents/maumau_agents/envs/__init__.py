"""One seat for a learner, with opponents in the others: `episodes`, and three shells around it."""

from typing import TYPE_CHECKING, Any

from .._util.extras import require_extra

if TYPE_CHECKING:
    from ..players.loading.factory import AgentLike
    from .sb3 import MauMauVecEnv


def make_vec_env(
    num_envs: int, opponent: "AgentLike" = "greedy", seed: int | None = None, **options: Any
) -> "MauMauVecEnv":
    """A Stable-Baselines3 `VecEnv` on one `Batch`. The options are those of `MauMau-v0`."""
    require_extra("train", "make_vec_env", "stable_baselines3")
    from .sb3 import MauMauVecEnv

    return MauMauVecEnv(num_envs, opponent=opponent, seed=seed, **options)

"""One seat for a learner, with opponents in the others: for Gymnasium and Stable-Baselines3."""

from typing import TYPE_CHECKING, Any

from .._util.extras import require_extra

if TYPE_CHECKING:
    from ..players.loading.factory import AgentLike
    from .sb3 import MauMauVecEnv


def make_vec_env(
    num_envs: int, opponent: "AgentLike" = "builtin:greedy", seed: int | None = None, **options: Any
) -> "MauMauVecEnv":
    """Many matches as one Stable-Baselines3 `VecEnv`, with the masks that MaskablePPO asks for.

    An episode is a match, in which the learner has one seat. It needs the `train` extra.

    Args:
        num_envs: The number of matches that are played at once.
        opponent: Any agent. It plays all the other seats, and a bot file in a process of its own.
        seed: Fixes the deals, the seats and the opponent's choices. `None` draws one.
        **options: `rules`, `preset` or any field of `Rules` (by default those of the opponent's
            training); `seat` (by default drawn for each match); `reward` (`"points"` after each
            round, or `"win"` after the match); `skip_forced`, `on_illegal`, `history`,
            `max_episode_steps`, `render_mode`, `move_seconds` and `in_process`.

    Returns:
        The environment. It replaces a finished match within the same step.

    Examples:
        >>> venv = make_vec_env(4, opponent="greedy", seed=0, num_players=3)
        >>> venv.reset().shape, venv.action_masks().shape
        ((4, 256), (4, 41))
    """
    require_extra("train", "make_vec_env", "stable_baselines3")
    from .sb3 import MauMauVecEnv

    return MauMauVecEnv(num_envs, opponent=opponent, seed=seed, **options)

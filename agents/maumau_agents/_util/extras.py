"""Optional libraries."""

from importlib.util import find_spec

_MODULES = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard"),
    "cluster": ("distributed",),
}


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say in one line what to install, if the extra, or just these modules of it, are missing."""
    for module in modules or _MODULES[extra]:
        if find_spec(module) is None:
            raise ImportError(
                f"{purpose} needs {module}. Install the '{extra}' extra: "
                f'pip install ".[{extra}]" in the maumau folder.'
            )

"""Where an agent runs: `local`, in our process, or `remote`, in one of its own.

`processes` keeps those of a run, and the `nursery` forks them. `child` answers over the `wire`,
against the `clock`.
"""

"""A user's own network as an agent.

code      its Python file, and the modules beside that
stored    its weights, and the files that a run leaves
module    the torch module, built and called with care; the only part that loads torch
player    plays by it
"""

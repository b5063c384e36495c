"""A trained agent. It runs network.py with weights.safetensors, which lie beside this file."""

from pathlib import Path

from maumau_agents import load_network

agent = load_network(Path(__file__).parent)

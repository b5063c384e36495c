"""The same as `maumau train`."""

import sys

from maumau_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))

"""The same as `maumau evaluate`."""

import sys

from maumau_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))

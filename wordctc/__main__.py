"""The `wordctc` command as a process of its own."""

import gc
import os
import sys

from wordctc.cli.main import main

# Imports and the lexicon create many objects that are never freed. Searching them for garbage again
# and again, and freeing them at exit, would take much of a short run.
ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def run() -> None:
    """Run the command line with the arguments of this process."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        main()
    except SystemExit as stopped:
        if sys.argv[1:2] == ["transcribe"] and not stopped.code:  # its files are closed by now
            sys.stdout.flush()
            os._exit(0)
        raise


if __name__ == "__main__":
    run()

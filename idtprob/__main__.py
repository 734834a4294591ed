"""The ``idtprob`` command's process, also started by ``python -m idtprob``."""

from __future__ import annotations

import atexit
import gc
import sys


def spare_imports() -> None:
    """Keep the garbage collector from searching the imported libraries again and again.

    What imports create lasts until the exit. What the work creates later is collected as usual.
    """
    modules = 0

    def freeze(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        if phase == "stop" and len(sys.modules) != modules:
            modules = len(sys.modules)
            gc.freeze()

    @atexit.register
    def finish() -> None:
        gc.callbacks.remove(freeze)
        # Taking the libraries apart at the exit is slower than a small fit. But --model can run a
        # user's code, and only a full collection would close a file that it has left open.
        if any(argument.startswith("--model") for argument in sys.argv):
            gc.unfreeze()

    gc.callbacks.append(freeze)


def main() -> None:
    spare_imports()
    from idtprob import cli

    cli.main()


if __name__ == "__main__":
    main()

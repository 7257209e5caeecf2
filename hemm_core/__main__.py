"""Starts `hemm` as a process of its own."""

import atexit
import gc


def start() -> None:
    # Looking for cycles among the objects of imports would take a tenth of the start, and nearly all of the exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    from hemm_core.cli.main import main

    main(prog_name="hemm")


if __name__ == "__main__":
    start()

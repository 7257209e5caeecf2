"""Starts `hemm` as a process of its own."""

import gc


def start() -> None:
    gc.set_threshold(10_000)  # imports make many lasting objects, which are not worth searching for cycles
    from hemm_core.cli.main import main

    main(prog_name="hemm")


if __name__ == "__main__":
    start()

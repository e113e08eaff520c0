"""Where the program starts."""

import gc


def main() -> None:
    # Imports make many objects and no garbage, and searching them takes a fifth of the start.
    gc.disable()
    from stereoviz.cli import commands

    gc.freeze()
    gc.enable()
    commands.main()


if __name__ == "__main__":
    main()

"""Where the command starts."""

import atexit
import gc
import sys


def main() -> None:
    # Nearly all that a command allocates lives to its end. Searching that for cycles was a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    args = sys.argv[1:]
    # A hook runs before every tool, so it cannot wait for click, nor leave a wrong call to click's exit status.
    if any(arg.partition("=")[0] == "--hook" for arg in args) and args[0] == "check" and "--help" not in args:
        from tracegate import hooks

        hooks.main(args[1:])
    else:
        from tracegate import cli

        cli.main()


if __name__ == "__main__":
    main()

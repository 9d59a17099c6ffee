"""`tracegate check --hook AGENT`: an agent's event in, and an answer in its own JSON out.

All that a tool call imports, up to `before_tool`, keeps to a few light modules of the standard library.
"""

import sys


def main(args: list[str]) -> None:
    """`args` are those after `check`."""
    from tracegate.hooks.agents import ADAPTERS
    from tracegate.hooks.call import flags_in
    from tracegate.hooks.core import serve

    flags = flags_in(args)
    if agent := ADAPTERS.get(flags.get("--hook", "")):
        serve(agent, flags)
    else:
        # There is no JSON to answer in, but every host takes this status, with a reason, for a block.
        print(f"tracegate: --hook takes one of {', '.join(ADAPTERS)}. Mend the hook's command.", file=sys.stderr)
        sys.exit(2)

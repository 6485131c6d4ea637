import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer


def command(config: Annotated[Path, typer.Option(help="The node's node.yaml.")]) -> None:
    """Run the node, until it is sent SIGTERM or SIGINT."""
    os.umask(0o077)
    from edge import host
    from edge.errors import InputError, naming
    from edge.node.loop import Node
    from edge.update.installed import launched, load_running_config

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    host.keep_memory_flat()
    running = launched()
    try:
        settings = load_running_config(config)
        with naming(config):
            node = Node(settings, running)
    except InputError as error:
        if running and running[0].read().trial:
            running[0].post("failure", str(error).removeprefix(f"{config}: ")[:300])
        raise
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: node.stop())
    node.run()

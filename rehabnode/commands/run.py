import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer


def command(config: Annotated[Path, typer.Option(help="The node's node.yaml.")]) -> None:
    """Run the node, until it is sent SIGTERM or SIGINT."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would only take memory
    os.umask(0o077)
    from edge.errors import naming
    from edge.node.config import load_config
    from edge.node.loop import Node

    logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s")
    settings = load_config(config)
    with naming(config):
        node = Node(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: node.stop())
    node.run()

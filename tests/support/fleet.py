"""`python -m tests.support.fleet CONFIG...`: several whole nodes in one process."""

import sys
import threading
from pathlib import Path

from edge.config import load_config
from edge.node.loop import Node

for name in sys.argv[1:]:
    threading.Thread(target=lambda name=name: Node(load_config(Path(name))).run()).start()

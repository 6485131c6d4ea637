"""`python crashing.py STEP FOLDER CONFIG REPOSITORY`: a whole update, with the power cut at a step.

A step is any change to the file system. At the cut, each file that was not synced is left empty or
cut short. Exits with 9 then, or with 0 if the update has fewer steps.
"""

import os
import sys
from pathlib import Path

from edge.config import load_config
from edge.update.state import Folder
from edge.update.updater import update

last, folder, config = int(sys.argv[1]), Folder(Path(sys.argv[2])), load_config(Path(sys.argv[3]))
unsynced, steps, unpacked = {}, 0, 0
fsync = os.fsync
os.sync = unsynced.clear
os.fsync = lambda fd: (unsynced.pop(os.path.realpath(f"/proc/self/fd/{fd}"), None), fsync(fd))


def hook(event, arguments):
    global steps, unpacked
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not (writes or event in ("os.rename", "os.mkdir", "os.remove")) or steps > last:
        return
    path = str(arguments[0])
    unpacked += "/site" in path
    # The hundreds of files of one release are all alike, so only some are steps.
    steps += path.startswith(str(folder.path)) and ("/site" not in path or unpacked % 150 == 1)
    if steps > last:
        for name in filter(os.path.isfile, unsynced):
            os.truncate(name, Path(name).stat().st_size // 2 * (last % 2))
        os._exit(9)
    if writes:
        unsynced[path] = None
    elif event == "os.rename":
        for name in [name for name in unsynced if (name + "/").startswith(path + "/")]:
            unsynced[str(arguments[1]) + name.removeprefix(path)] = unsynced.pop(name)


sys.addaudithook(hook)
folder.post("switch", update(config, folder, sys.argv[4], None, "r").staged)
folder.prepare()
folder.post("commit", folder.read().trial)
with folder.changing() as state:
    state.commit(folder.collect("commit"))

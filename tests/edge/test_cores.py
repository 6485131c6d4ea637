import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from edge.cores import on_all_cores
from edge.errors import InputError
from tests.support.broker import wait_until

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
_SLEEPERS = """
import os, time
from edge.cores import on_all_cores
list(on_all_cores(lambda _: os.write(1, b"%d\\n" % os.getpid()) and time.sleep(60), range(2)))
"""


def squares(count):
    return list(on_all_cores(lambda number: number**2, range(count)))


def test_results_keep_their_order_even_in_a_worker_of_the_callers_own():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        in_a_daemon = pool.apply(
            eval, ["[*__import__('edge.cores').cores.on_all_cores(abs, [-2, 1])]"]
        )
    assert (squares(500), in_a_daemon) == ([number**2 for number in range(500)], [2, 1])


def test_bad_input_is_still_named():
    def refuse(number):
        raise InputError(f"line {number}")

    with pytest.raises(InputError, match="line 0"):
        list(on_all_cores(refuse, range(9)))


def test_no_worker_outlives_a_killed_command():
    def is_running(pid):
        stat = Path(f"/proc/{pid}/stat")
        return stat.exists() and ") Z" not in stat.read_text()

    with subprocess.Popen([sys.executable, "-c", _SLEEPERS], stdout=subprocess.PIPE) as command:
        workers = {int(command.stdout.readline()) for _ in range(2)}
        assert len(workers - {command.pid}) == 2
        command.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, workers)), 10)

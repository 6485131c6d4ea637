"""Runs the real command in its own process."""

import json
import os
import subprocess
import sys


def command_line(*arguments):
    """`make test-install` has another installation's command tested."""
    other = os.environ.get("REHABNODE_COMMAND")
    return [*([other] if other else [sys.executable, "-m", "rehabnode"]), *map(str, arguments)]


def cli(*arguments, status=0, **options):
    done = subprocess.run(command_line(*arguments), capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def cli_json(*arguments, status=0):
    def no_nan(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(cli(*arguments, "--json", status=status).stdout, parse_constant=no_nan)


def refusal(*arguments):
    """The one line that bad input gets."""
    (line,) = cli(*arguments, status=1).stderr.splitlines()
    return line

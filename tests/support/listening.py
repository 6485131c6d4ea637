"""A node's sensing, run in this process against emulated devices in another."""

import queue
import time
from contextlib import suppress

import yaml

from edge.acquisition.sensing import Sensing
from edge.config import load_config
from edge.samples import Samples


def write_config(folder, sources, **settings):
    config = {"node": "n1", "rig": "r", "state_dir": ".", "broker": {"url": "mqtt://127.0.0.1:1"}}
    (folder / "node.yaml").write_text(yaml.safe_dump(config | {"sources": sources} | settings))
    return folder / "node.yaml"


class Listening:
    def __init__(self, folder, sources, **settings):
        self._arrivals = queue.SimpleQueue()
        config = load_config(write_config(folder, sources, **settings))
        self.sensing = Sensing(config, self._arrivals.put)
        self.feeds = list(self.sensing.feeds.values())
        self._runs = {name: [] for name in self.sensing.feeds}

    def __enter__(self):
        self.sensing.acquisition.start()
        return self

    def __exit__(self, *_):
        self.sensing.acquisition.stop()
        self.until(self._arrivals.empty)

    def stall(self, seconds):
        """Holds the acquisition thread up once."""
        source, read = self.feeds[0].source, self.feeds[0].source.read

        def stalled(_):
            source.read = read
            time.sleep(seconds)

        source.read = stalled

    def until(self, condition, timeout_s=20):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline_s, self.sensing.problems()
            with suppress(queue.Empty):
                for name, samples in self.sensing.accept(self._arrivals.get(timeout=0.05)).items():
                    self._runs[name].append(samples)

    def until_each_has(self, seconds):
        def enough(runs):
            return runs and runs[-1].time_s[-1] - runs[0].time_s[0] > seconds

        self.until(lambda: all(map(enough, self._runs.values())))

    def samples(self, feed):
        return Samples.join(self._runs[feed.name])

"""A real Mosquitto on loopback, and its own command-line clients."""

import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress

SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"])


def program(name):
    path = shutil.which(name, path=SEARCH_PATH)
    if not path:
        raise RuntimeError(f"{name} is missing: apt install mosquitto mosquitto-clients")
    return path


def wait_until(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited {timeout_s} s")
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mosquitto:
    greets = True  # whether its clients may use the topic that shows a subscription to stand

    def __init__(self, folder, settings=""):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.client_options = ["-h", "127.0.0.1", "-p", str(self.port)]
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
            f"user {getpass.getuser()}\n{settings}"
        )
        self._subscribers = []

    def configure(self, text):
        self._config.write_text(f"{text}\nuser {getpass.getuser()}\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.close()
        self.stop()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        command = [program("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def publish(self, topic, payload, *options):
        if not isinstance(payload, bytes):
            payload = json.dumps(payload).encode()
        command = [program("mosquitto_pub"), *self.client_options, "-q", "1", "-t", topic]
        subprocess.run([*command, "-s" if payload else "-n", *options], input=payload, check=True)

    def subscribe(self, topic):
        self._subscribers.append(Subscriber(self, topic))
        return self._subscribers[-1]


class Subscriber:
    """`mosquitto_sub`, with a queue for each last level of a topic."""

    timeout_s = 60

    def __init__(self, broker, topic):
        if broker.greets:
            broker.publish("test/subscribed", {}, "-r")
        topics = ["-t", topic, "-t", "test/subscribed"]
        self._process = subprocess.Popen(
            [program("mosquitto_sub"), *broker.client_options, "-q", "1", "-F", "%t %x", *topics],
            stdout=subprocess.PIPE,
            text=True,
        )
        self._queues = {}
        threading.Thread(target=self._read, daemon=True).start()
        if broker.greets:
            self.next("subscribed")

    def _queue(self, leaf):
        return self._queues.setdefault(leaf, queue.SimpleQueue())

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                topic, _, payload = line.rstrip("\n").partition(" ")
                self._queue(topic.rpartition("/")[2]).put(bytes.fromhex(payload))

    def next(self, leaf, where=lambda _: True, timeout_s=None):
        deadline_s = time.monotonic() + (timeout_s or self.timeout_s)
        while True:
            payload = self._queue(leaf).get(timeout=max(deadline_s - time.monotonic(), 0))
            if where(message := json.loads(payload)):
                return message

    def so_far(self, leaf):
        waiting = self._queue(leaf)
        return [json.loads(waiting.get()) for _ in range(waiting.qsize())]

    def close(self):
        self._process.kill()
        self._process.wait()


class Cable:
    """Carries a client's connection to a broker, until it is cut."""

    def __init__(self, broker):
        self._port, self._ends, self.whole = broker.port, [], True
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while self._server.fileno() >= 0:
            with suppress(OSError):
                self._ends.append(near := self._server.accept()[0])
                try:
                    self._ends.append(far := socket.create_connection(("127.0.0.1", self._port)))
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.whole:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()

    def cut(self, seconds):
        """Bytes vanish without a word, and then both ends are told."""
        self.whole = False
        time.sleep(seconds)
        ends, self._ends = self._ends, []
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.whole = True

    def close(self):
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

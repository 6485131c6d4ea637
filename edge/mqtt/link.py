"""A connection to a broker. paho's callbacks do nothing but hand events to their owner's queue."""

import ipaddress
import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.errors import naming
from edge.files.disk import decode, read_bytes

KEEPALIVE_S = 15


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Broker(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    version: Literal[5, "3.1.1"] = 5
    ca_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None
    allow_plain: bool = False

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.port == 0:
            raise ValueError("the broker's `url` must be mqtt://HOST:PORT or mqtts://HOST:PORT")
        if "@" in parts.netloc:
            raise ValueError("the broker's `url` holds a login; use `username` and `password_file`")
        if parts.scheme == "mqtt" and not (self.allow_plain or _is_loopback(parts.hostname)):
            raise ValueError(
                f"the broker's `url` would send patients' results to {parts.hostname} unencrypted; "
                "use mqtts://, or set `allow_plain`"
            )


class Connected(NamedTuple):
    """Subscriptions are in place too."""


class Disconnected(NamedTuple):
    reason: str


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


class Acknowledged(NamedTuple):
    mid: int
    refusal: str | None


LinkEvent = Connected | Disconnected | Message | Acknowledged


class Link:
    """Connects in the background, and again whenever the connection drops."""

    def __init__(
        self,
        broker: Broker,
        topics: Sequence[str],
        deliver: Callable[[LinkEvent], None],
        *,
        client_id: str,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        self._deliver, self._url = deliver, urlsplit(broker.url)
        v5 = broker.version == 5
        # Without this, a retained command that is sent while we listen would not look retained.
        options = SubscribeOptions(qos=1, retainAsPublished=True) if v5 else 1
        self._subscriptions: list[Any] = [(topic, options) for topic in topics]
        client = self._client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5 if v5 else paho.MQTTv311
        )
        if self._url.scheme == "mqtts":
            with naming(f"`ca_file` {broker.ca_file}"):
                client.tls_set(str(broker.ca_file) if broker.ca_file else None)
        if broker.username:
            client.username_pw_set(broker.username, self._password(broker.password_file))
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_socket_open = self._on_socket_open
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_connect_fail = lambda *_: deliver(Disconnected("it cannot be reached"))
        client.on_disconnect = lambda *_: deliver(Disconnected("the connection was lost"))
        client.on_message = lambda _c, _u, m: deliver(
            Message(m.topic, bytes(m.payload), bool(m.retain))
        )
        client.on_publish = lambda _c, _u, mid, code, _p: deliver(
            Acknowledged(mid, str(code) if code.is_failure else None)
        )

    @staticmethod
    def _password(path: Path | None) -> str | None:
        if path is None:
            return None
        with naming(f"`password_file` {path}"):
            return decode(read_bytes(path)).rstrip("\r\n")

    @staticmethod
    def _on_socket_open(_client: Any, _user: Any, sock: Any) -> None:
        # Nagle's algorithm would hold a result for 40 ms behind the trial before it.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, client: paho.Client, _user: Any, _flags: Any, code: Any, _p: Any) -> None:
        if code.is_failure:
            self._deliver(Disconnected(f"it refused the connection: {code}"))
        else:
            client.subscribe(self._subscriptions)

    def _on_subscribe(self, _client: Any, _user: Any, _mid: int, codes: Any, _p: Any) -> None:
        refusals = [code for code in codes if code.is_failure]
        self._deliver(
            Disconnected(f"it refused a subscription: {refusals[0]}") if refusals else Connected()
        )

    def start(self) -> None:
        port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self._client.connect_async(str(self._url.hostname), port, KEEPALIVE_S)
        self._client.loop_start()

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> int:
        """Returns the id that `Acknowledged` will carry. paho resends after a reconnection."""
        return self._client.publish(topic, payload, qos, retain).mid

    def close(self, farewell: tuple[str, bytes] | None = None) -> None:
        """Disconnects cleanly, so that the broker keeps `farewell` and does not send the will."""
        if farewell and self._client.is_connected():
            sent = self._client.publish(*farewell, qos=1, retain=True)
            if sent.rc == paho.MQTT_ERR_SUCCESS:
                sent.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

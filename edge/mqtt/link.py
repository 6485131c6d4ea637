"""A connection to a broker. paho's callbacks do nothing but hand events to their owner's queue."""

import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.mqtt.broker import Broker

KEEPALIVE_S = 15
# Looking a name up, connecting and waiting to retry all block, but not for this long.
MAX_STALL_S = 120.0
SESSION_S = 7 * 86_400
_MQTT_MAX_BYTES = 2**28 - 1
_HEADER_BYTES = 16
# Worth nothing later, so a broker should not keep them for an absent subscriber.
_FLEETING = ("/status", "/live")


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


def _why_unreachable(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        clock = time.strftime("%Y-%m-%d", time.gmtime())
        return f"its certificate is not trusted: {error.verify_message} (the date here is {clock})"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason or error}"
    return "it cannot be reached"


class _Client(paho.Client):
    """When paho's thread dies, `is_connected` stays true. So the thread is watched itself."""

    network_thread: threading.Thread | None = None
    stirred_s = 0.0

    def stir(self, *_: object) -> None:
        self.network_thread, self.stirred_s = threading.current_thread(), time.monotonic()

    def loop_misc(self) -> MQTTErrorCode:
        self.stirred_s = time.monotonic()
        return super().loop_misc()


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
        lasting: bool = False,
        takes_bytes: int | None = None,
    ) -> None:
        """If `lasting`, the broker keeps messages for this client while it is away."""
        self._deliver, self._url, v5 = deliver, urlsplit(broker.url), broker.version == 5
        self._own_max_bytes = self.max_bytes = broker.max_packet_bytes or _MQTT_MAX_BYTES
        self._accepted = self._refused = False
        qualities = [0 if lasting and topic.endswith(_FLEETING) else 1 for topic in topics]
        # Without this, a retained command that is sent while we listen would not look retained.
        options = [
            SubscribeOptions(qos, retainAsPublished=True) if v5 else qos for qos in qualities
        ]
        self._subscriptions: list[Any] = list(zip(topics, options, strict=True))
        client = self._client = _Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if v5 else not lasting,
            protocol=paho.MQTTv5 if v5 else paho.MQTTv311,
        )
        self._connect_options = self._session(lasting, takes_bytes) if v5 else {}
        if self._url.scheme == "mqtts":
            client.tls_set_context(broker.tls())
        if broker.username:
            client.username_pw_set(broker.username, broker.password())
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_pre_connect = client.stir
        client.on_socket_open = self._on_socket_open
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        # paho calls this while it handles the error.
        client.on_connect_fail = lambda *_: deliver(Disconnected(_why_unreachable(sys.exception())))
        client.on_message = lambda _c, _u, m: deliver(
            Message(m.topic, bytes(m.payload), bool(m.retain))
        )
        client.on_publish = lambda _c, _u, mid, code, _p: deliver(
            Acknowledged(mid, str(code) if code.is_failure else None)
        )

    @staticmethod
    def _session(lasting: bool, takes_bytes: int | None) -> dict[str, Any]:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_S * lasting
        if takes_bytes:
            properties.MaximumPacketSize = takes_bytes
        return {"clean_start": not lasting, "properties": properties}

    def _on_socket_open(self, _client: Any, _user: Any, sock: Any) -> None:
        self._accepted = self._refused = False
        # Nagle's algorithm would hold a result for 40 ms behind the trial before it.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(self, client: Any, _user: Any, _flags: Any, code: Any, told: Any) -> None:
        self._accepted, self._refused = not code.is_failure, code.is_failure
        if code.is_failure:
            self._deliver(Disconnected(f"it refused the connection: {code}"))
        else:
            self.max_bytes = min(self._own_max_bytes, getattr(told, "MaximumPacketSize", 2**32))
            client.subscribe(self._subscriptions)

    def _on_subscribe(self, _client: Any, _user: Any, _mid: int, codes: Any, _p: Any) -> None:
        refused = all(code.is_failure for code in codes)
        self._deliver(
            Disconnected(f"it refused a subscription: {codes[0]}") if refused else Connected()
        )

    def _on_disconnect(self, *_: object) -> None:
        if self._accepted:
            self._deliver(Disconnected("the connection was lost"))
        elif not self._refused:
            self._deliver(Disconnected("it hung up; does it know our certificate, or want TLS?"))

    def start(self) -> None:
        port = self._url.port or (8883 if self._url.scheme == "mqtts" else 1883)
        self._client.stirred_s = time.monotonic()
        self._client.connect_async(
            str(self._url.hostname), port, KEEPALIVE_S, **self._connect_options
        )
        self._client.loop_start()

    def is_alive(self) -> bool:
        """Whether the network thread still works, connected or not."""
        thread = self._client.network_thread
        stalled = time.monotonic() - self._client.stirred_s > MAX_STALL_S
        return not stalled and (thread is None or thread.is_alive())

    def publish(
        self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False
    ) -> int | None:
        """Returns the id that `Acknowledged` will carry. paho resends after a reconnection, so a
        message that the broker hangs up on would block all others. That one gives None."""
        if len(topic) + len(payload) + _HEADER_BYTES > self.max_bytes:
            return None
        return self._client.publish(topic, payload, qos, retain).mid

    def close(self, farewell: tuple[str, bytes] | None = None) -> None:
        """Disconnects cleanly, so that the broker keeps `farewell` and does not send the will."""
        if not self.is_alive():
            return
        if farewell and self._client.is_connected():
            sent = self._client.publish(*farewell, qos=1, retain=True)
            if sent.rc == paho.MQTT_ERR_SUCCESS:
                sent.wait_for_publish(2)
        self._client.disconnect()
        with suppress(AttributeError):  # paho forgets a thread that ends as it goes to join it
            self._client.loop_stop()

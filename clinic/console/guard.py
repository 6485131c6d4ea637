"""Who may reach the pages: only by the console's own names, and beyond loopback after a login."""

import asyncio
import secrets
from collections.abc import Collection
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.errors import InputError, field_error, naming
from edge.files.disk import read_bytes, write_durably

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MIN_PASSWORD = 12
SESSION_S = 12 * 3600
_HEADERS = {
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}
_FORM = Path(__file__).with_name("static") / "login.html"


def read_users(path: Path) -> dict[str, str]:
    """Each name, with the hash of its password."""
    with naming(path):
        try:
            return msgspec.json.decode(read_bytes(path), type=dict[str, str])
        except msgspec.DecodeError as error:
            raise field_error(error) from None


def set_password(path: Path, user: str, password: str) -> None:
    if len(password) < MIN_PASSWORD:
        raise InputError(f"a password needs {MIN_PASSWORD} characters or more")
    users = (read_users(path) if path.exists() else {}) | {user: PasswordHasher().hash(password)}
    with naming(path):
        write_durably(path, msgspec.json.format(msgspec.json.encode(users)), 0o600)


async def _refuse(response: Response, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008})
    else:
        await response(scope, receive, send)


class _OwnNamesOnly:
    """Another site's page could otherwise reach a console on loopback, by DNS rebinding."""

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self._app, self._names = app, {name.lower() for name in names}

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, scheme = headers.get("host", ""), scope["scheme"].replace("ws", "http")
        try:
            known = urlsplit(f"//{host}").hostname in self._names and "@" not in host
        except ValueError:
            return False
        return known and headers.get("origin") in (None, f"{scheme}://{host}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._admits(scope):
            await self._app(scope, receive, send_marked)
        else:
            await _refuse(PlainTextResponse("foreign Host or Origin", 403), scope, receive, send)


class _Login:
    def __init__(self, app: ASGIApp, users: Path) -> None:
        self._app, self._users, self._hasher = app, users, PasswordHasher()
        self._nobody = self._hasher.hash(secrets.token_hex())
        self._one_at_a_time = asyncio.Lock()
        read_users(users)  # a bad file is named now, and not at the first login

    async def _is_right(self, user: str, password: str) -> bool:
        """A guess a second at most, and no quicker for an unknown name."""
        async with self._one_at_a_time:
            try:
                known = read_users(self._users).get(user, self._nobody)
                return await asyncio.to_thread(self._hasher.verify, known, password)
            except (VerificationError, InvalidHashError):
                await asyncio.sleep(1)
                return False

    async def _login(self, request: Request) -> Response:
        request.session.clear()
        if request.method != "POST" or not 0 < int(request.headers.get("content-length", 0)) < 4096:
            return HTMLResponse(_FORM.read_text())
        form = parse_qs((await request.body()).decode(errors="replace"))
        user, password = (form.get(name, [""])[0] for name in ("user", "password"))
        if not await self._is_right(user, password):
            return HTMLResponse(_FORM.read_text().replace(" hidden", ""), 401)
        request.session["user"] = user
        return RedirectResponse("/", 303)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == "/login":
            await (await self._login(Request(scope, receive)))(scope, receive, send)
        elif scope["type"] == "lifespan" or scope["session"].get("user") in read_users(self._users):
            await self._app(scope, receive, send)
        else:
            await _refuse(RedirectResponse("/login", 303), scope, receive, send)


def guarded(app: ASGIApp, names: Collection[str], users: Path | None, tls: bool) -> ASGIApp:
    if users:
        # The secret lasts as long as the process, so a restart logs everyone out.
        app = SessionMiddleware(
            _Login(app, users),
            secrets.token_hex(),
            max_age=SESSION_S,
            same_site="strict",
            https_only=tls,
        )
    return _OwnNamesOnly(app, names)

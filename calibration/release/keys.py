"""A folder of signing keys. None is ever overwritten: the root says which ones count."""

from collections.abc import Iterable
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from securesystemslib.signer import CryptoSigner

from edge.errors import InputError, naming
from edge.files.disk import write_durably


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def new(self, purpose: str) -> CryptoSigner:
        signer = CryptoSigner.generate_ed25519()
        with naming(self._folder):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = self._folder / f"{purpose}-{signer.public_key.keyid[:8]}.pem"
            write_durably(path, signer.private_bytes, 0o600)
        return signer

    def one_of(self, key_ids: Iterable[str], purpose: str) -> CryptoSigner:
        for path in sorted(self._folder.glob("*.pem")):
            with naming(path):
                try:
                    signer = CryptoSigner(load_pem_private_key(path.read_bytes(), None))
                except (ValueError, TypeError):
                    continue
            if signer.public_key.keyid in key_ids:
                return signer
        raise InputError(f"{self._folder} has no {purpose} key of this repository")

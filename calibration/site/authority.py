"""Certificates, with all that Python 3.13's strict checking asks of them."""

import ipaddress
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A Pi has no clock until the network gives it one, so nothing may be "not yet valid".
_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)
AUTHORITY_DAYS = 30 * 365
_PEM = serialization.Encoding.PEM


class Identity(NamedTuple):
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @classmethod
    def load(cls, key_pem: bytes, certificate_pem: bytes) -> "Identity":
        key = serialization.load_pem_private_key(key_pem, None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return cls(key, x509.load_pem_x509_certificate(certificate_pem))

    def key_pem(self) -> bytes:
        plain = serialization.NoEncryption()
        return self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, plain)

    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(_PEM)


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def issue(name: str, days: int, by: Identity | None, hosts: Sequence[str] = ()) -> Identity:
    """An authority's if `by` is None, a broker's if it has `hosts`, or else a client's."""
    key, is_authority = ec.generate_private_key(ec.SECP256R1()), by is None
    signer = by.key if by else key
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    usage = x509.KeyUsage(
        not is_authority, False, False, False, False, is_authority, is_authority, False, False
    )
    draft = (
        x509.CertificateBuilder(
            by.certificate.subject if by else subject, subject, key.public_key()
        )
        .serial_number(x509.random_serial_number())
        .not_valid_before(_ALWAYS)
        .not_valid_after(datetime.now(UTC) + timedelta(days))
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False
        )
    )
    if by:  # so that no client can pose as the broker
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = draft.add_extension(x509.ExtendedKeyUsage([purpose]), False)
    if hosts:
        draft = draft.add_extension(x509.SubjectAlternativeName([*map(_host, hosts)]), False)
    return Identity(key, draft.sign(signer, hashes.SHA256()))


def revocation_list(by: Identity, serials: Iterable[int]) -> bytes:
    """It lasts as long as the authority: once it had expired, the broker would refuse everyone."""
    draft = x509.CertificateRevocationListBuilder(
        by.certificate.subject, _ALWAYS, by.certificate.not_valid_after_utc
    )
    for serial in serials:
        draft = draft.add_revoked_certificate(
            x509.RevokedCertificateBuilder(serial, _ALWAYS).build()
        )
    return draft.sign(by.key, hashes.SHA256()).public_bytes(_PEM)

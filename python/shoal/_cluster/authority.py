"""The certificate authority that every node derives from the cluster's secret."""

from __future__ import annotations

from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

NODE_NAME = "node.shoal.invalid"
"""The name in every certificate. Whoever has the secret could sign any other."""

_AUTHORITY_NAME = "shoal cluster"
# The nodes' clocks may differ, and a certificate's key lasts only as long as its process.
_VALID_FROM, _VALID_TO = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
# The order of P-256 is above this, so every number from 1 to it is a private key.
_KEYS = 2**255


def derive(secret: bytes, salt: bytes, purpose: bytes) -> bytes:
    """scrypt, at one of the costs that OWASP advises for passwords. It takes 32 MB."""
    return Scrypt(purpose + b":" + salt, length=32, n=2**15, r=8, p=3).derive(secret)


def issue(secret: bytes, salt: bytes) -> tuple[bytes, bytes, bytes]:
    """The authority's certificate, a new certificate for this node, and its key, as PEM."""
    number = 1 + int.from_bytes(derive(secret, salt, b"authority")) % _KEYS
    authority = ec.derive_private_key(number, ec.SECP256R1())
    own = ec.generate_private_key(ec.SECP256R1())
    return (
        _signed(authority, authority, _AUTHORITY_NAME, x509.BasicConstraints(True, 0)),
        _signed(authority, own, NODE_NAME, x509.SubjectAlternativeName([x509.DNSName(NODE_NAME)])),
        own.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    )


def _signed(
    authority: ec.EllipticCurvePrivateKey,
    key: ec.EllipticCurvePrivateKey,
    name: str,
    extension: x509.ExtensionType,
) -> bytes:
    certificate = (
        x509.CertificateBuilder()
        .issuer_name(_name(_AUTHORITY_NAME))
        .subject_name(_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_TO)
        .add_extension(extension, critical=True)
        .sign(authority, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

"""Mutual TLS from one shared secret.

Every process derives the same certificate authority from the secret, and signs itself a certificate with it. So both
ends of a call prove that they hold the secret, the traffic is encrypted, and there are no certificate files to manage.
"""

from datetime import UTC, datetime

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

PEER_NAME = "service.irisdex.internal"
_AUTHORITY_NAME = "irisdex cluster"


class Trust:
    def __init__(self, secret: str) -> None:
        # 248 bits are always below the order of the curve.
        number = HKDF(hashes.SHA256(), length=31, salt=None, info=b"irisdex cluster 1").derive(secret.encode())
        authority, own = (
            ec.derive_private_key(int.from_bytes(number) + 1, ec.SECP256R1()),
            ec.generate_private_key(ec.SECP256R1()),
        )
        self._root = _certificate(_AUTHORITY_NAME, authority, authority, x509.BasicConstraints(ca=True, path_length=0))
        self._chain = _certificate(PEER_NAME, own, authority, x509.SubjectAlternativeName([x509.DNSName(PEER_NAME)]))
        self._key = own.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    def as_server(self) -> grpc.ServerCredentials:
        return grpc.ssl_server_credentials([(self._key, self._chain)], self._root, require_client_auth=True)

    def as_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self._root, self._key, self._chain)


def _certificate(
    name: str, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType
) -> bytes:
    """It has no useful expiry: changing the secret is what withdraws it."""
    subject, issuer = (
        x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, each)]) for each in (name, _AUTHORITY_NAME)
    )
    builder = x509.CertificateBuilder(
        issuer,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        datetime(2000, 1, 1, tzinfo=UTC),
        datetime(9999, 1, 1, tzinfo=UTC),
    )
    return (
        builder.add_extension(extension, critical=True)
        .sign(signer, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )

"""Verifies Hailer's signatures, with the JOSE library jwcrypto."""

import sys
import time
from urllib.request import urlopen

from jwcrypto.common import JWException
from jwcrypto.jwk import JWKSet
from jwcrypto.jws import JWS

# How long the keys are trusted before they are read again, so that a withdrawn one stops working.
MAX_AGE_S = 60


class Verifier:
    def __init__(self, url: str, drills: bool) -> None:
        self.url, self.drills = url, drills
        self.fetch()

    def fetch(self) -> None:
        self.asked_at = time.monotonic()
        with urlopen(self.url, timeout=2) as response:
            self.keys = JWKSet.from_json(response.read())

    def signed_headers(self, body: bytes, headers: dict[str, str]) -> dict[str, str]:
        """The headers that Hailer gave this body. It raises ValueError if Hailer did not sign it."""
        try:
            signature = JWS()
            signature.allowed_algs = ["EdDSA"]
            signature.deserialize(headers.get("signature", ""))
            self.refresh(signature.jose_header.get("kid"))
            signature.verify(self.keys, detached_payload=body)
        except JWException as error:
            raise ValueError("it has no valid signature") from error
        if signature.jose_header["drill"] != self.drills:
            raise ValueError("it was signed for another address")
        return signature.jose_header.get("headers", {})

    def refresh(self, kid: str | None) -> None:
        is_known = self.keys.get_key(kid) is not None
        if is_known and time.monotonic() < self.asked_at + MAX_AGE_S:
            return
        try:
            self.fetch()
        except (OSError, JWException, ValueError) as error:
            # Alerts must get through while Hailer's HTTP port cannot be reached.
            print(f"keeping the old keys: {error}", file=sys.stderr, flush=True)

"""What a consumer of Hailer's alerts does whatever the broker."""

import argparse
import json
import sys
from collections import OrderedDict
from typing import Any
from urllib.parse import unquote

TIERS = ("high", "medium", "low")
REMEMBERED = 1_000_000

# The highest version passed on, and the highest resend of it, by installation, alert and recipient.
_told: OrderedDict[tuple[str, str, str], tuple[int, int]] = OrderedDict()
_verifiers: list[Any] = []


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Prints Hailer's alerts as they arrive.")
    parser.add_argument("url", help="the broker's `url` in Hailer's configuration")
    parser.add_argument("--prefix", help="its `prefix`, if it has one")
    parser.add_argument("--name", default="sms-gateway", help="this consumer's name on the broker")
    parser.add_argument("--keys", help="the URL of Hailer's public keys, to take signed alerts only")
    options = parser.parse_args()
    if options.keys:
        from signatures import Verifier

        _verifiers[:] = [Verifier(options.keys, drills=(options.prefix or "").endswith("drills"))]
    return options


def address(prefix: str | None, *rest: str, separator: str = ".") -> str:
    return separator.join([prefix, *rest] if prefix else rest)


def ready() -> None:
    print("listening", file=sys.stderr, flush=True)


def read(body: bytes, headers: dict[str, str], prefix: str, encoded: bool) -> dict[str, Any]:
    """The CloudEvent, in either mode. In binary mode its headers' names begin with `prefix`."""
    if prefix + "specversion" not in headers:
        return json.loads(body)
    values = {name: headers[prefix + name] for name in ("source", "type", "subject")}
    event = {name: unquote(value) if encoded else value for name, value in values.items()}
    return {**event, "data": json.loads(body)}


def handle(body: bytes, headers: dict[str, str], prefix: str, encoded: bool = False) -> None:
    """Passes a notification on to each recipient who has had neither it nor a later version."""
    try:
        for verifier in _verifiers:
            headers = verifier.signed_headers(body, headers)
        event = read(body, headers, prefix, encoded)
        data = event["data"]
        version, headline = (int(data["version"]), int(data.get("resend", 0))), data["headline"]
        alert, kind = (event["source"], event["subject"]), event["type"]
        keys = [(*alert, recipient) for recipient in data["recipients"]]
    except (ValueError, KeyError, TypeError) as error:
        # Were it left unacknowledged, it would come back for ever, ahead of real alerts.
        print(f"not one of Hailer's alerts: {error!r}", file=sys.stderr, flush=True)
        return
    for key in keys:
        if version > _told.get(key, (0, 0)):
            tell(key[2], kind, headline)
            _told[key] = version
    while len(_told) > REMEMBERED:
        _told.popitem(last=False)


def tell(recipient: str, kind: str, headline: str) -> None:
    """The place to send a text message, sound a siren or push to a phone."""
    print(recipient, kind, headline, sep="\t", flush=True)

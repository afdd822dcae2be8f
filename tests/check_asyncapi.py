"""Checks messages that were really sent against docs/asyncapi.yaml.

Its argument is a JSON file of [{"server", "address", "event"}], with addresses less their prefix.
"""

import json
import re
import sys
from pathlib import Path

import jsonschema
import yaml

DOCUMENT = yaml.safe_load((Path(__file__).parent / "../docs/asyncapi.yaml").read_text())
PARAMETERS = {"tier": "(high|medium|low)", "recipient": "([A-Za-z0-9_-]|%[0-9A-F]{2})+"}

# Consumers must allow for new fields, but the document may not fall behind the dispatcher.
for name in ("event", "warning", "order", "inbound", "reading", "position"):
    DOCUMENT["components"]["schemas"][name]["additionalProperties"] = False


def carries(channel, sent):
    pattern = channel["address"].replace(".", r"\.").format(**PARAMETERS)
    on_server = {"$ref": f"#/servers/{sent['server']}"} in channel["servers"]
    return on_server and re.fullmatch(pattern, sent["address"])


messages = json.loads(Path(sys.argv[1]).read_text())
for sent in messages:
    channels = [channel for channel in DOCUMENT["channels"].values() if carries(channel, sent)]
    if len(channels) != 1:
        sys.exit(f"{len(channels)} channels have {sent['address']} on {sent['server']}")
    payloads = [{"$ref": one["$ref"] + "/payload"} for one in channels[0]["messages"].values()]
    schema = {"components": DOCUMENT["components"], "oneOf": payloads}
    jsonschema.Draft7Validator(schema).validate(sent["event"])
print(len(messages))

"""Reads alerts from the three tiers' topics, as a consumer group."""

import sys

from common import TIERS, address, arguments, handle, ready
from confluent_kafka import Consumer

options = arguments()
consumer = Consumer(
    {
        "bootstrap.servers": options.url.removeprefix("kafka://"),
        "group.id": address(options.prefix, options.name),
        "auto.offset.reset": "earliest",
        # A message counts as read only once it has been handled.
        "enable.auto.offset.store": False,
        # Finds the topics soon if Hailer has yet to make them.
        "topic.metadata.refresh.interval.ms": 2000,
    }
)
consumer.subscribe([address(options.prefix, "alerts", tier) for tier in TIERS])
ready()

while True:
    if (message := consumer.poll(1.0)) is None:
        continue
    if message.error():
        print(message.error(), file=sys.stderr)
    else:
        headers = {name: (raw or b"").decode(errors="replace") for name, raw in message.headers() or []}
        handle(message.value(), headers, "ce_")
        consumer.store_offsets(message)

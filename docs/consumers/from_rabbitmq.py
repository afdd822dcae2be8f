"""Reads alerts from a durable queue of its own, bound to Hailer's exchange."""

import pika
from common import address, arguments, handle, ready

options = arguments()
channel = pika.BlockingConnection(pika.URLParameters(options.url)).channel()
channel.exchange_declare("hailer", "topic", durable=True)
queue = address(options.prefix, options.name)
channel.queue_declare(queue, durable=True)
channel.queue_bind(queue, "hailer", address(options.prefix, "alerts", "#"))
channel.basic_qos(prefetch_count=100)
ready()

for delivery, properties, body in channel.consume(queue):
    handle(body, properties.headers or {}, "ce-")
    channel.basic_ack(delivery.delivery_tag)

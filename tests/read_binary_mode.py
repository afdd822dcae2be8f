"""Reads a message in binary mode with the CloudEvents SDK, and prints the event as JSON.

Its arguments are the kind of broker, and a JSON object with `headers`, `content_type` and `body`.
"""

import json
import sys

from cloudevents.core.bindings import amqp, http, kafka, rabbitmq
from cloudevents.core.formats.json import JSONFormat

kind, message = sys.argv[1], json.loads(sys.argv[2])
headers, content_type, body = message["headers"], message["content_type"], message["body"].encode()

if kind == "kafka":
    raw = {name: value.encode() for name, value in headers.items()}
    event = kafka.from_binary(kafka.KafkaMessage(raw, None, body), JSONFormat())
elif kind == "rabbitmq":
    event = rabbitmq.from_binary(rabbitmq.RabbitMQMessage(headers, content_type, body), JSONFormat())
elif kind == "activemq":
    event = amqp.from_binary(amqp.AMQPMessage({"content-type": content_type}, headers, body), JSONFormat())
else:
    # This SDK has no binding for NATS, whose headers are named and encoded as HTTP's are.
    event = http.from_binary(http.HTTPMessage(headers, body), JSONFormat())
print(JSONFormat().write(event).decode())

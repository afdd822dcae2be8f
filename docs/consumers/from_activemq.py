"""Drains the three tiers' queues over AMQP 1.0."""

from common import TIERS, address, arguments, handle, ready
from proton import Event
from proton.handlers import MessagingHandler
from proton.reactor import Container


class Gateway(MessagingHandler):
    def on_start(self, event: Event) -> None:
        options = arguments()
        connection = event.container.connect(options.url.replace("activemq", "amqp", 1))
        for tier in TIERS:
            event.container.create_receiver(connection, address(options.prefix, "alerts", tier))
        ready()

    def on_message(self, event: Event) -> None:
        # It is acknowledged when this returns.
        handle(bytes(event.message.body), event.message.properties or {}, "cloudEvents_")


Container(Gateway(prefetch=100)).run()

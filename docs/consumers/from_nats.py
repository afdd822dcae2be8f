"""Reads alerts from Hailer's JetStream stream, as a durable consumer."""

import asyncio

import nats
from common import address, arguments, handle, ready


async def main() -> None:
    options = arguments()
    connection = await nats.connect(options.url)
    subscription = await connection.jetstream().subscribe(
        address(options.prefix, "alerts", ">"),
        stream=address(options.prefix, "hailer", separator="-"),
        durable=options.name,
    )
    ready()
    async for message in subscription.messages:
        handle(message.data, message.headers or {}, "ce-", encoded=True)
        await message.ack()


asyncio.run(main())

"""Reads everyone's alerts, in a session that the server keeps for a day."""

from urllib.parse import unquote, urlsplit

from common import address, arguments, handle, ready
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

options = arguments()
url = urlsplit(options.url)
topics = address(options.prefix, "alerts", "#", separator="/")

client = Client(CallbackAPIVersion.VERSION2, address(options.prefix, options.name), protocol=MQTTv5)
if url.username:
    client.username_pw_set(unquote(url.username), unquote(url.password or ""))
client.on_connect = lambda *_: client.subscribe(topics, qos=1)
client.on_subscribe = lambda *_: ready()
client.on_message = lambda _client, _data, message: handle(
    message.payload, dict(getattr(message.properties, "UserProperty", [])), ""
)

session = Properties(PacketTypes.CONNECT)
session.SessionExpiryInterval = 24 * 3600
client.connect(url.hostname, url.port or 1883, clean_start=False, properties=session)
client.loop_forever()

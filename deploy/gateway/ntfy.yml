# ntfy for docs/how-to/phone.md. Phones reach it through an HTTPS proxy of your own.
listen-http: "127.0.0.1:8481"
behind-proxy: true
web-root: disable

# A phone that was offline fetches what it missed from here.
cache-file: "ntfy-cache.db"

# The how-to lets the gateway write, and anyone read a topic whose name they know.
auth-file: "ntfy-users.db"
auth-default-access: "deny-all"

# The defaults would stop the gateway after 60 messages, and at 15,000 residents.
visitor-request-limit-exempt-hosts: "127.0.0.1"
global-topic-limit: 1000000

FROM node:22.20-bookworm-slim AS console
WORKDIR /src/console
COPY console/package.json console/package-lock.json ./
RUN npm ci
COPY console .
RUN npm run build

# This image has the C++ compiler, make, OpenSSL, zlib and libcurl that the Kafka client is built with.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
COPY --from=console /src/console/dist console/dist
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    HAILER_CONSOLE=required cargo build --release --locked --bin hailer --bin hailer-bench \
    && install -D -t /out target/release/hailer target/release/hailer-bench

FROM debian:12.12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/hailer --shell /usr/sbin/nologin hailer
COPY --from=build /out /usr/local/bin
USER 10001
WORKDIR /var/lib/hailer
EXPOSE 8470
HEALTHCHECK --interval=5s --timeout=5s --start-period=2m \
    CMD ["curl", "--fail", "--silent", "--output", "/dev/null", "http://127.0.0.1:8470/readyz"]
ENTRYPOINT ["hailer"]
CMD ["serve", "--config", "/etc/hailer/hailer.toml"]

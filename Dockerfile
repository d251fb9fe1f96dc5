ARG BUILD_IMAGE=rust:1-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /stockade

# The dependencies get a layer of their own, which lasts until the lock file changes.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src benches \
    && echo 'fn main() {}' | tee src/main.rs > benches/main.rs \
    && cargo build --release --locked

COPY config config
COPY sql sql
COPY src src
RUN touch src/main.rs && cargo build --release --locked && strip target/release/stockade

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /stockade/target/release/stockade /usr/local/bin/stockade

USER 65532:65532
ENV STOCKADE_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s \
    CMD curl --fail --silent "http://127.0.0.1:${STOCKADE_LISTEN##*:}/readyz"
ENTRYPOINT ["stockade"]
CMD ["serve"]

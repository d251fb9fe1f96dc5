# The two images must have the same glibc. The second has root certificates, and no shell.
ARG BUILD_IMAGE=docker.io/library/rust:1-trixie
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13

FROM ${BUILD_IMAGE} AS build
WORKDIR /stockade

# The dependencies get a layer of their own, which lasts until one of these two files changes.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src benches \
    && echo 'fn main() {}' | tee src/lib.rs src/main.rs > benches/main.rs \
    && cargo build --release --locked

COPY config/default.toml config/
COPY dashboard dashboard
COPY sql sql
COPY src src
# A copied file keeps its time, so cargo would take the stub's build for the newer.
RUN touch src/lib.rs src/main.rs && cargo build --release --locked && strip target/release/stockade

FROM ${RUNTIME_IMAGE}
COPY --from=build /stockade/target/release/stockade /usr/local/bin/stockade
USER 65532:65532
ENV STOCKADE_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["stockade", "ready"]
ENTRYPOINT ["stockade"]
CMD ["serve"]

//! A loopback proxy that stands for the network between a replica and its store.
//!
//! Tokio's timers move in steps of a millisecond, so the delay is kept by a timerfd. The delay is
//! the same for all data, so one queue and one timer serve every connection, on one thread.

use std::{
    io,
    net::Ipv4Addr,
    os::fd::AsFd,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytes::{Bytes, BytesMut};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
        unix::pipe,
    },
    sync::{
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot,
    },
};
use url::Url;

use crate::{lab::connect, report::median};

/// It stops when it is dropped.
pub struct Proxy {
    /// The store's URL, with the proxy's port.
    pub url: String,
    _running: oneshot::Sender<()>,
}

struct Parcel {
    due: Instant,
    bytes: Bytes,
    to: UnboundedSender<Bytes>,
}

impl Proxy {
    /// Holds back all data to and from the loopback server at `url` for `delay`.
    pub fn before(url: &str, delay: Duration) -> Result<Self> {
        let mut url = Url::parse(url)?;
        let port = url.port().context("the store's URL has no port")?;
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        url.set_port(Some(listener.local_addr()?.port())).expect("it had a port before");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let (_running, dropped) = oneshot::channel();
        std::thread::spawn(move || {
            let (queue, parcels) = unbounded_channel();
            runtime.block_on(async {
                tokio::select! {
                    Err(error) = accept(listener, port, delay, queue) => panic!("proxy: {error}"),
                    Err(error) = deliver(parcels) => panic!("proxy: {error}"),
                    _ = dropped => {}
                }
            });
        });
        Ok(Self { url: url.into(), _running })
    }
}

/// The delay with which a proxy lengthens a round trip by `wanted`, and what it was then measured
/// to add. It is less than half of `wanted`, because the proxy's own work takes time too.
pub async fn calibrate(database_url: &str, wanted: Duration) -> Result<(Duration, Duration)> {
    let mut delay = wanted / 2;
    let mut added = added_round_trip(database_url, delay).await?;
    for _ in 0..8 {
        if added.abs_diff(wanted) < wanted / 25 {
            break;
        }
        // Bounded, so that a noisy moment cannot take the delay away.
        delay = (delay + wanted / 2).saturating_sub(added / 2).clamp(wanted / 4, wanted / 2);
        added = added_round_trip(database_url, delay).await?;
    }
    Ok((delay, added))
}

async fn added_round_trip(database_url: &str, delay: Duration) -> Result<Duration> {
    let proxy = Proxy::before(database_url, delay)?;
    let clients = [connect(database_url).await?, connect(&proxy.url).await?];
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..300 {
        for (client, seconds) in clients.iter().zip(&mut seconds) {
            let started = Instant::now();
            client.batch_execute("").await?;
            seconds.push(started.elapsed().as_secs_f64());
        }
    }
    let [direct, proxied] = seconds.map(median);
    Ok(Duration::from_secs_f64((proxied - direct).max(0.0)))
}

async fn accept(
    listener: std::net::TcpListener,
    port: u16,
    delay: Duration,
    queue: UnboundedSender<Parcel>,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (client, _) = listener.accept().await?;
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (client, server) = (client.into_split(), server.into_split());
        for (input, output) in [(client.0, server.1), (server.0, client.1)] {
            let (to, delivered) = unbounded_channel();
            tokio::spawn(read(input, delay, queue.clone(), to));
            tokio::spawn(write(output, delivered));
        }
    }
}

async fn read(
    mut input: OwnedReadHalf,
    delay: Duration,
    queue: UnboundedSender<Parcel>,
    to: UnboundedSender<Bytes>,
) {
    let mut buffer = BytesMut::with_capacity(128 << 10);
    while let Ok(1..) = input.read_buf(&mut buffer).await {
        let (due, bytes) = (Instant::now() + delay, buffer.split().freeze());
        queue.send(Parcel { due, bytes, to: to.clone() }).ok();
        buffer.reserve(64 << 10);
    }
}

async fn deliver(mut parcels: UnboundedReceiver<Parcel>) -> io::Result<()> {
    let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_NONBLOCK)?;
    // This is how Tokio waits on a descriptor without unsafe code. It need not be a real pipe.
    let mut ticks = pipe::Receiver::from_owned_fd_unchecked(timer.as_fd().try_clone_to_owned()?)?;
    while let Some(Parcel { due, bytes, to }) = parcels.recv().await {
        let left = due.saturating_duration_since(Instant::now());
        if !left.is_zero() {
            timer.set(Expiration::OneShot(left.into()), TimerSetTimeFlags::empty())?;
            ticks.read_u64().await?;
        }
        to.send(bytes).ok();
    }
    Ok(())
}

/// A task of its own, so that a peer that does not read holds up no other.
async fn write(mut output: OwnedWriteHalf, mut delivered: UnboundedReceiver<Bytes>) {
    while let Some(bytes) = delivered.recv().await
        && output.write_all(&bytes).await.is_ok()
    {}
}

//! A TCP proxy that follows PostgreSQL's protocol, to stop a batch at an exact point.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::{AsyncBufRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::oneshot,
};

use super::cluster::{at_ports, port_of};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Point {
    /// The locks are held, and the server has half of the statement that writes the batch.
    MidWrite,
    /// A batch that was decided ahead is on its way, and the server has none of it.
    Flight,
    /// Everything is written, and only the `COMMIT` is missing.
    Commit,
}

#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Resume,
    /// The server never gets the message that was held back.
    CutBefore,
    /// The server gets it, and its answer is lost.
    CutAfter,
}

/// A connection that is stopped until it is told its fate.
pub struct Caught(oneshot::Sender<Fate>);

impl Caught {
    pub fn then(self, fate: Fate) {
        self.0.send(fate).ok();
    }
}

#[derive(Default)]
struct Plan {
    trap: Option<(Point, oneshot::Sender<Caught>)>,
    silent: bool,
}

type Shared = Arc<Mutex<Plan>>;

pub struct Proxy {
    pub url: String,
    plan: Shared,
}

impl Proxy {
    /// Needs a multi-threaded runtime, since starting a replica blocks the test's own thread.
    pub async fn before(database_url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = at_ports(database_url, &[listener.local_addr().unwrap().port()]);
        let (port, plan) = (port_of(database_url), Shared::default());
        let proxy = Self { url: url + "?sslmode=disable", plan: plan.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, port, plan.clone()));
            }
        });
        proxy
    }

    /// Keeps every connection open and passes nothing on, like a server that hangs.
    pub fn fall_silent(&self) {
        self.plan.lock().unwrap().silent = true;
    }

    /// Stops the next batch that gets to `point`. The trap is set before the future is polled.
    pub fn catch(&self, point: Point) -> impl Future<Output = Caught> + use<> {
        let (sender, caught) = oneshot::channel();
        self.plan.lock().unwrap().trap = Some((point, sender));
        async move {
            let caught = tokio::time::timeout(Duration::from_secs(60), caught).await;
            caught.unwrap_or_else(|_| panic!("no batch came to {point:?}")).unwrap()
        }
    }
}

async fn relay(mut client: TcpStream, port: u16, plan: Shared) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((requests, mut to_client), (mut answers, mut to_server)) =
        (client.split(), server.split());
    let last_words = tokio::select! {
        held = forward(BufReader::new(requests), &mut to_server, &plan) => held?,
        ended = tokio::io::copy(&mut answers, &mut to_client) => return ended.map(drop),
    };
    drop(client);
    to_server.write_all(&last_words).await?;
    to_server.shutdown().await?;
    tokio::io::copy(&mut answers, &mut tokio::io::sink()).await.map(drop)
}

/// Passes messages on until the connection is to be cut. Returns what the server still gets.
async fn forward(
    mut client: impl AsyncBufRead + Unpin,
    server: &mut (impl AsyncWrite + Unpin),
    plan: &Shared,
) -> io::Result<Vec<u8>> {
    // Only the first message has no tag.
    server.write_all(&read_message(&mut client, Vec::new()).await?).await?;
    let mut session = Session::default();
    loop {
        let tag = client.read_u8().await?;
        let message = read_message(&mut client, vec![tag]).await?;
        if plan.lock().unwrap().silent {
            continue;
        }
        let point = session.follow(tag, &message[5..]);
        let sprung = plan.lock().unwrap().trap.take_if(|(wanted, _)| Some(*wanted) == point);
        if let Some((_, catcher)) = sprung {
            let (decide, fate) = oneshot::channel();
            catcher.send(Caught(decide)).ok();
            match fate.await.unwrap_or(Fate::Resume) {
                Fate::Resume => {}
                Fate::CutBefore => return Ok(Vec::new()),
                Fate::CutAfter => return Ok(message),
            }
        }
        server.write_all(&message).await?;
    }
}

async fn read_message(
    from: &mut (impl AsyncBufRead + Unpin),
    mut message: Vec<u8>,
) -> io::Result<Vec<u8>> {
    let length = from.read_u32().await?;
    message.extend(length.to_be_bytes());
    from.take(u64::from(length) - 4).read_to_end(&mut message).await?;
    Ok(message)
}

/// Tells a batch's messages from those of reads and sweeps.
#[derive(Default)]
struct Session {
    /// What the client named the statements that record a batch, under its locks and ahead of them.
    record: Option<String>,
    record_if_true: Option<String>,
    is_mid_write: bool,
    recorded: bool,
}

impl Session {
    fn follow(&mut self, tag: u8, body: &[u8]) -> Option<Point> {
        let mut fields = body.split(|&byte| byte == 0).map(String::from_utf8_lossy);
        let [first, second] = [(); 2].map(|()| fields.next().unwrap_or_default());
        match tag {
            b'P' if second.contains(".record(") => self.record = Some(first.into()),
            b'P' if second.contains(".record_if_true(") => self.record_if_true = Some(first.into()),
            b'B' if self.record.as_deref() == Some(&second) => {
                (self.is_mid_write, self.recorded) = (true, true);
            }
            b'B' if self.record_if_true.as_deref() == Some(&second) => {
                self.recorded = true;
                return Some(Point::Flight);
            }
            b'E' if std::mem::take(&mut self.is_mid_write) => return Some(Point::MidWrite),
            b'Q' if first.contains("COMMIT") && std::mem::take(&mut self.recorded) => {
                return Some(Point::Commit);
            }
            _ => {}
        }
        None
    }
}

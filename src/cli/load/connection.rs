//! One keep-alive HTTP/1.1 connection. A general HTTP client would use several times as much CPU
//! as the server that it measures.

use std::{
    cell::RefCell,
    io::{self, Write},
    ops::Range,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};
use httparse::Status::{Complete, Partial};
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::Instant,
};
use tokio_rustls::TlsConnector;
use url::{Position, Url};

use super::report::Report;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A server, and the token to show it.
#[derive(Clone)]
pub struct Target {
    addresses: Vec<std::net::SocketAddr>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    host: String,
    base_path: String,
    token: String,
}

impl Target {
    pub fn new(url: &str, token: &str) -> anyhow::Result<Self> {
        let url = Url::parse(url).context("the server's URL is not valid")?;
        let tls = match url.scheme() {
            "http" => None,
            "https" => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
                let config = ClientConfig::builder_with_provider(
                    rustls::crypto::aws_lc_rs::default_provider().into(),
                )
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth();
                let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
                Some((Arc::new(config).into(), name.try_into()?))
            }
            _ => bail!("the server's URL must begin with http:// or https://"),
        };
        Ok(Self {
            addresses: url.socket_addrs(|| None).context("cannot find the server's address")?,
            tls,
            host: url[Position::BeforeHost..Position::AfterPort].into(),
            base_path: url.path().trim_end_matches('/').into(),
            token: token.into(),
        })
    }

    async fn connect(&self) -> io::Result<Box<dyn Stream>> {
        let tcp = TcpStream::connect(&*self.addresses).await?;
        tcp.set_nodelay(true)?;
        Ok(match &self.tls {
            None => Box::new(tcp),
            Some((connector, name)) => Box::new(connector.connect(name.clone(), tcp).await?),
        })
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

pub struct Connection<'a> {
    target: &'a Target,
    report: &'a RefCell<Report>,
    stream: Option<Box<dyn Stream>>,
    buffer: Vec<u8>,
    /// Sent with each request. It starts as the target's; an empty one is left out.
    pub token: String,
    /// Sent as `X-Forwarded-For`, to stand for a proxy with many clients behind it.
    pub forwarded_for: Option<std::net::Ipv4Addr>,
    /// When the next request should have been sent, if that is past.
    pub(super) waiting_since: Option<Instant>,
}

pub struct Response<'a> {
    /// 0 if there was no answer. The next request connects again.
    pub status: u16,
    pub body: &'a [u8],
}

impl<'a> Connection<'a> {
    pub(super) async fn open(target: &'a Target, report: &'a RefCell<Report>) -> io::Result<Self> {
        let stream = Some(tokio::time::timeout(TIMEOUT, target.connect()).await??);
        let token = target.token.clone();
        Ok(Self {
            target,
            report,
            stream,
            buffer: Vec::with_capacity(1024),
            token,
            forwarded_for: None,
            waiting_since: None,
        })
    }

    pub async fn get(&mut self, path: &str) -> Response<'_> {
        self.send("GET", path, None, "").await
    }

    pub async fn post(&mut self, path: &str, key: Option<&str>, json: &str) -> Response<'_> {
        self.send("POST", path, key, json).await
    }

    async fn send(
        &mut self,
        method: &str,
        path: &str,
        key: Option<&str>,
        json: &str,
    ) -> Response<'_> {
        let now = Instant::now();
        let since = self.waiting_since.take().unwrap_or(now);
        let exchange = async {
            self.compose(method, path, key, json)?;
            self.exchange().await
        };
        let answer = tokio::time::timeout_at(now + TIMEOUT, exchange).await;
        let (status, body) = answer.ok().and_then(Result::ok).unwrap_or_default();

        let mut report = self.report.borrow_mut();
        *report.statuses.entry(status).or_default() += 1;
        if status != 0 {
            report.latency.record(since.elapsed().as_micros() as u64).ok();
        }
        Response { status, body: &self.buffer[body] }
    }

    fn compose(
        &mut self,
        method: &str,
        path: &str,
        key: Option<&str>,
        json: &str,
    ) -> io::Result<()> {
        let (Target { host, base_path, .. }, out) = (self.target, &mut self.buffer);
        out.clear();
        write!(out, "{method} {base_path}{path} HTTP/1.1\r\nHost: {host}\r\n")?;
        if !self.token.is_empty() {
            write!(out, "Authorization: Bearer {}\r\n", self.token)?;
        }
        if let Some(address) = self.forwarded_for {
            write!(out, "X-Forwarded-For: {address}\r\n")?;
        }
        if let Some(key) = key {
            write!(out, "Idempotency-Key: {key}\r\n")?;
        }
        if method != "GET" {
            write!(out, "Content-Type: application/json\r\nContent-Length: {}\r\n", json.len())?;
        }
        write!(out, "\r\n{json}")
    }

    /// The connection is kept for the next request only if a whole answer came and left it open.
    async fn exchange(&mut self) -> io::Result<(u16, Range<usize>)> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.target.connect().await?,
        };
        stream.write_all(&self.buffer).await?;
        stream.flush().await?;
        self.buffer.clear();
        loop {
            self.buffer.reserve(512);
            if stream.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some((status, body, reusable)) = parse(&mut self.buffer)? {
                self.stream = reusable.then_some(stream);
                return Ok((status, body));
            }
        }
    }
}

/// The status, the body and whether the connection stays open, once all of the answer is there.
fn parse(input: &mut Vec<u8>) -> io::Result<Option<(u16, Range<usize>, bool)>> {
    let mut headers = [httparse::EMPTY_HEADER; 48];
    let mut head = httparse::Response::new(&mut headers);
    let Complete(start) = head.parse(input).map_err(io::Error::other)? else { return Ok(None) };
    let header = |name: &str| {
        let header = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    };
    let status = head.code.unwrap_or(0);
    let reusable = !header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"));
    let end = if header("transfer-encoding").is_some() {
        let Some(body) = unchunk(&input[start..])? else { return Ok(None) };
        input.splice(start.., body);
        input.len()
    } else {
        start + header("content-length").map_or(Ok(0), str::parse).map_err(io::Error::other)?
    };
    Ok((end <= input.len()).then_some((status, start..end, reusable)))
}

fn unchunk(mut input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    loop {
        let (start, size) = match httparse::parse_chunk_size(input) {
            Ok(Complete((start, size))) => (start, size as usize),
            Ok(Partial) => return Ok(None),
            Err(_) => return Err(io::ErrorKind::InvalidData.into()),
        };
        let Some(rest) = input.get(start.saturating_add(size).saturating_add(2)..) else {
            return Ok(None);
        };
        if size == 0 {
            return Ok(Some(body));
        }
        body.extend_from_slice(&input[start..start + size]);
        input = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn an_answer_is_whole_only_at_its_last_byte() {
        let sized = "HTTP/1.1 201 Created\r\ncontent-length: 5\r\n\r\nhello";
        let chunked = "HTTP/1.1 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n";
        for answer in [sized, chunked] {
            for length in 0..answer.len() {
                assert_eq!(parse(&mut answer[..length].into()).unwrap(), None);
            }
            let mut whole = answer.into();
            let (status, body, reusable) = parse(&mut whole).unwrap().unwrap();
            assert_eq!((status, &whole[body], reusable), (201, &b"hello"[..], true));
        }
    }
}

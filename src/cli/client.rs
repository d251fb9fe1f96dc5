//! The HTTP client that every operator command goes through.

use std::{cell::Cell, fmt, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER},
    redirect,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use url::Url;

use crate::{
    domain::{Code, Key, PageSize},
    settings::secret_variable,
};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";
pub const ATTEMPTS: u32 = 20;
const LONGEST_PAUSE_SECONDS: u64 = 5;
pub const TIMEOUT: Duration = Duration::from_secs(60);
const PATIENT_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// JSON exactly as the server wrote it.
pub type Json = Box<RawValue>;

pub struct Client {
    pub url: String,
    pub token: String,
    http: reqwest::Client,
    /// A refused connection is tried again only after an earlier answer: the server may then be
    /// restarting. With none, the URL is more likely wrong.
    has_answered: Cell<bool>,
}

impl Client {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let url = Url::parse(variable("STOCKADE_URL").as_deref().unwrap_or(DEFAULT_URL)).ok();
        let url =
            url.filter(|url| ["http", "https"].contains(&url.scheme())).with_context(|| {
                format!("STOCKADE_URL must begin with http:// or https://, as in {DEFAULT_URL}")
            })?;
        ensure!(url.password().is_none(), "STOCKADE_URL must not have a password in it");
        let tokens = secret_variable("STOCKADE_ADMIN_TOKEN")?.context(
            "set STOCKADE_ADMIN_TOKEN to the server's admin token (`stockade dev` prints its own)",
        )?;
        // The server's own variable lists several during a rotation, and any of them will do.
        let token = tokens.split(',').next().unwrap_or_default().trim().to_owned();
        HeaderValue::from_str(&token).context("STOCKADE_ADMIN_TOKEN has a control character")?;

        let mut http = reqwest::Client::builder()
            .user_agent(concat!("stockade/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(TIMEOUT);
        if url.scheme() == "http" {
            // A slim container may have no root certificates to load.
            http = http.tls_certs_only([]);
        }
        let url = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { url, token, http: http.build()?, has_answered: Cell::new(false) })
    }

    pub fn get(&self, path: &str) -> Call<'_> {
        self.call(Method::GET, path)
    }

    pub fn post(&self, path: &str, body: &impl Serialize) -> Call<'_> {
        self.call(Method::POST, path).with(|request| request.json(body))
    }

    pub fn patch(&self, path: &str, body: &impl Serialize) -> Call<'_> {
        self.call(Method::PATCH, path).with(|request| request.json(body))
    }

    pub fn delete(&self, path: &str) -> Call<'_> {
        self.call(Method::DELETE, path)
    }

    /// One page of a list.
    pub fn page(
        &self,
        path: &str,
        filter: &impl Serialize,
        after: Option<&str>,
        limit: usize,
    ) -> Call<'_> {
        let limit = limit.min(PageSize::MAX as usize);
        let call = self.get(path).with(|request| request.query(filter).query(&[("limit", limit)]));
        call.with(|request| request.query(&[("after", after)]))
    }

    /// The start of a CSV file. Its body may take any time, so the caller watches for silence.
    pub async fn download(
        &self,
        path: &str,
        filter: &impl Serialize,
        after: Option<&str>,
    ) -> Result<Response> {
        let call = self.get(path).with(|request| {
            request.query(filter).query(&[("after", after)]).timeout(Duration::MAX)
        });
        let started =
            tokio::time::timeout(PATIENT_TIMEOUT, call.retry(async |response| Ok(response)));
        let response = started.await.with_context(|| format!("no answer from {}", self.url))??;
        let kind = response.headers().get(CONTENT_TYPE);
        let is_csv = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/csv"));
        ensure!(is_csv, not_stockade(self, "what is not CSV"));
        Ok(response)
    }

    /// The first `most` entries of a list, over as many pages as that takes.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &impl Serialize,
        most: usize,
    ) -> Result<Page<T>> {
        let mut list = Page { data: Vec::new(), next: None };
        loop {
            let call = self.page(path, filter, list.next.as_deref(), most - list.data.len());
            let page: Page<T> = call.send().await?;
            list.data.extend(page.data);
            list.next = page.next;
            if list.next.is_none() || list.data.len() >= most {
                return Ok(list);
            }
        }
    }

    fn call(&self, method: Method, path: &str) -> Call<'_> {
        let writes = method != Method::GET;
        let request = self.http.request(method, format!("{}{path}", self.url));
        Call { client: self, request: request.bearer_auth(&self.token), writes, key: None }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next: Option<String>,
}

/// Text as one segment of a path.
pub fn segment(text: &str) -> impl fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

#[derive(Default, clap::Args)]
pub struct KeyArg {
    /// An idempotency key: the command takes effect once, however often it is run with this key
    #[arg(long)]
    key: Option<Key>,
}

pub struct Call<'a> {
    client: &'a Client,
    request: RequestBuilder,
    writes: bool,
    key: Option<String>,
}

/// One attempt that did not succeed.
struct FailedAttempt {
    error: anyhow::Error,
    /// How long to wait before another, if one could do better.
    pause_seconds: Option<u64>,
    may_have_acted: bool,
}

impl Call<'_> {
    /// Sends the operator's key, or a new one, with every attempt.
    pub fn keyed(self, KeyArg { key }: &KeyArg) -> Self {
        let key =
            key.as_deref().map_or_else(|| format!("{:032x}", rand::random::<u128>()), Into::into);
        Self {
            key: Some(key.clone()),
            ..self.with(|request| request.header("Idempotency-Key", key))
        }
    }

    /// For work that grows with the data.
    pub fn patient(self) -> Self {
        self.with(|request| request.timeout(PATIENT_TIMEOUT))
    }

    fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: change(self.request), ..self }
    }

    pub async fn send<T: DeserializeOwned>(self) -> Result<T> {
        let client = self.client;
        let body = self.bytes().await?;
        serde_json::from_slice(&body).with_context(|| not_stockade(client, "what is not its JSON"))
    }

    pub async fn bytes(self) -> Result<bytes::Bytes> {
        self.retry(Response::bytes).await
    }

    /// What `read` makes of a success, after as many attempts as are worth making.
    async fn retry<T>(self, read: impl AsyncFn(Response) -> reqwest::Result<T>) -> Result<T> {
        let (mut attempts, mut may_have_acted) = (0, false);
        let error = loop {
            let Some(request) = self.request.try_clone() else { bail!("the request is not valid") };
            let failed = match self.attempt(request, &read).await {
                Ok(body) => return Ok(body),
                Err(failed) => failed,
            };
            attempts += 1;
            may_have_acted |= failed.may_have_acted;
            match failed.pause_seconds {
                None => break failed.error,
                Some(_) if attempts == ATTEMPTS => {
                    break failed.error.context(format!("gave up after {ATTEMPTS} attempts"));
                }
                Some(seconds) => tokio::time::sleep(Duration::from_secs(seconds)).await,
            }
        };
        Err(match self.key {
            _ if !(self.writes && may_have_acted) => error,
            None => error.context("it may have taken effect, so look before you run it again"),
            Some(key) => error.context(format!(
                "it may have taken effect. To be sure of once only, run it again with --key {key}"
            )),
        })
    }

    async fn attempt<T>(
        &self,
        request: RequestBuilder,
        read: &impl AsyncFn(Response) -> reqwest::Result<T>,
    ) -> Result<T, FailedAttempt> {
        let response = request.send().await.map_err(|error| self.no_answer(error))?;
        self.client.has_answered.set(true);
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let asked_pause = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        let is_problem = header(CONTENT_TYPE) == Some("application/problem+json");
        let status = response.status();
        if status.is_success() {
            return read(response).await.map_err(|error| self.no_answer(error));
        }
        let body = response.bytes().await.map_err(|error| self.no_answer(error))?;
        let refusal = Refusal::read(&body).filter(|_| is_problem);
        let did_nothing =
            |refusal: &Refusal| refusal.is(Code::Overloaded) || refusal.is(Code::Unavailable);
        Err(FailedAttempt {
            may_have_acted: status.is_server_error() && !refusal.as_ref().is_some_and(did_nothing),
            pause_seconds: matches!(status.as_u16(), 429 | 502..=504)
                .then(|| asked_pause.unwrap_or(1).min(LONGEST_PAUSE_SECONDS)),
            error: match refusal {
                Some(refusal)
                    if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) =>
                {
                    anyhow!(refusal).context("the server refused the token in STOCKADE_ADMIN_TOKEN")
                }
                Some(refusal) => refusal.into(),
                None => anyhow!(not_stockade(self.client, status)),
            },
        })
    }

    fn no_answer(&self, error: reqwest::Error) -> FailedAttempt {
        let (connected, url) = (!error.is_connect(), &self.client.url);
        let worth_another = !error.is_timeout() && (connected || self.client.has_answered.get());
        let cause = anyhow!(error).root_cause().to_string();
        FailedAttempt {
            error: anyhow!(
                "no answer from {url}: {cause}. Is the server up, and STOCKADE_URL right?"
            ),
            pause_seconds: worth_another.then_some(1),
            may_have_acted: connected,
        }
    }
}

fn not_stockade(client: &Client, answer: impl fmt::Display) -> String {
    format!("{} answered {answer}. Is STOCKADE_URL the address of a running Stockade?", client.url)
}

/// A problem that the server answered with.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail} ({code})")]
pub struct Refusal {
    pub code: String,
    pub detail: String,
    /// The whole problem, with the fields that only some have.
    #[serde(flatten)]
    pub more: serde_json::Map<String, serde_json::Value>,
}

impl Refusal {
    fn read(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok()
    }

    pub fn caused(error: &anyhow::Error, code: Code) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refusal| refusal.is(code))
    }

    fn is(&self, code: Code) -> bool {
        self.code == code.name()
    }
}

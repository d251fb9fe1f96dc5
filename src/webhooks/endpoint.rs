//! One signed request to one receiver, as Standard Webhooks specifies.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, Mac};
use reqwest::{Client, Response, redirect};
use sha2::Sha256;

use crate::settings::EndpointSettings;

/// An answer's body is read so that its connection can be used again, but only up to these limits.
const DRAIN_BYTES: usize = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_millis(250);

pub struct Endpoint {
    settings: EndpointSettings,
    client: Client,
}

impl Endpoint {
    pub fn new(settings: &EndpointSettings, timeout_seconds: u32) -> reqwest::Result<Self> {
        let client = Client::builder()
            .timeout(Duration::from_secs(timeout_seconds.into()))
            .redirect(redirect::Policy::none())
            .user_agent(concat!("Stockade/", env!("CARGO_PKG_VERSION")));
        // A slim container may have no root certificates to load.
        let client =
            if settings.url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        Ok(Self { settings: settings.clone(), client: client.build()? })
    }

    /// An error never has the URL in it, which may hold a secret, so it can be stored and shown.
    pub async fn send(&self, id: i64, body: String) -> Result<(), String> {
        let timestamp = jiff::Timestamp::now().as_second();
        let signed = format!("{id}.{timestamp}.{body}");
        let sign = |signer: &Hmac<Sha256>| {
            let tag = signer.clone().chain_update(&signed).finalize().into_bytes();
            format!("v1,{}", BASE64_STANDARD.encode(tag))
        };
        let signatures: Vec<_> = self.settings.signers.iter().map(sign).collect();
        let request = (self.client.post(self.settings.url.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signatures.join(" "));
        let response = (request.body(body).send().await)
            .map_err(|error| anyhow::Error::from(error.without_url()).root_cause().to_string())?;
        let status = response.status();
        tokio::time::timeout(DRAIN_TIME, drain(response)).await.ok();
        if status.is_success() { Ok(()) } else { Err(format!("answered {status}")) }
    }
}

/// A body that is left unread closes its connection, and the next webhook pays for a handshake.
async fn drain(mut response: Response) {
    let mut bytes = 0;
    while bytes < DRAIN_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes += chunk.len();
    }
}

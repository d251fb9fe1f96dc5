//! Where webhooks go, and the keys that sign them.

use std::{collections::BTreeMap, fmt, num::NonZeroU8};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit};
use serde::Deserialize;
use sha2::Sha256;
use url::Url;

use super::secret::{Hidden, Secrets};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    pub timeout_seconds: NonZeroU8,
    pub retry_seconds: Vec<u32>,
    #[serde(default)]
    pub endpoints: BTreeMap<String, EndpointSettings>,
}

impl WebhookSettings {
    pub fn endpoint_names(&self) -> Vec<String> {
        self.endpoints.keys().cloned().collect()
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Written")]
pub struct EndpointSettings {
    /// May carry a secret of the receiver's, so it is never shown.
    pub url: Url,
    pub signers: Vec<Hmac<Sha256>>,
    /// Standard Webhooks asks for 24 bytes or more. A shorter key still signs, with a warning.
    pub has_short_key: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: Option<Hidden>,
    #[serde(default)]
    secret: Secrets,
}

impl TryFrom<Written> for EndpointSettings {
    type Error = &'static str;

    fn try_from(Written { url, secret }: Written) -> Result<Self, Self::Error> {
        let url = url.and_then(|url| Url::parse(url.expose()).ok());
        let url = (url.filter(|url| matches!(url.scheme(), "http" | "https")))
            .ok_or("needs an http or https `url` (STOCKADE_WEBHOOK_URL)")?;
        if secret.is_empty() {
            return Err("needs a `secret` (STOCKADE_WEBHOOK_SECRET)");
        }
        let key = |secret: &str| match secret.strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
            None => Some(secret.into()),
        };
        let keys: Option<Vec<_>> = secret.iter().map(key).collect();
        let keys = keys.ok_or("a secret must be base64 after its `whsec_`")?;
        let signer = |key: &Vec<u8>| Hmac::new_from_slice(key).expect("HMAC takes any key");
        Ok(Self {
            url,
            signers: keys.iter().map(signer).collect(),
            has_short_key: keys.iter().any(|key| key.len() < 24),
        })
    }
}

impl fmt::Debug for EndpointSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("EndpointSettings").finish_non_exhaustive()
    }
}

//! The settings for browsers: whose pages may call, and through which proxies.

use std::{net::IpAddr, str::FromStr};

use ipnet::IpNet;
use serde::Deserialize;
use url::Url;

use super::list::List;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BrowserSettings {
    pub origins: List<Origin>,
    pub trusted_proxies: List<Proxy>,
}

#[derive(Debug, Clone)]
pub struct Origin(pub String);

impl FromStr for Origin {
    type Err = &'static str;

    /// Puts it as a browser would send it.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let origin = |url: Url| {
            let origin = url.origin().ascii_serialization();
            let is_bare = url.as_str().strip_suffix('/') == Some(&origin) && !origin.contains('*');
            (is_bare && origin.parse::<actix_web::http::Uri>().is_ok()).then_some(Self(origin))
        };
        (text.parse().ok().and_then(origin))
            .ok_or("must be an origin with no path or wildcard, such as https://shop.example.com")
    }
}

/// An address or a network whose `X-Forwarded-For` is believed.
#[derive(Debug, Clone, Copy)]
pub struct Proxy(pub IpNet);

impl FromStr for Proxy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "must be an address or a network, such as 10.0.0.0/8")
    }
}

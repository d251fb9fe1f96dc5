//! Settings: the compiled-in defaults, then a file, then the environment.

mod browsers;
mod environment;
mod list;
mod secret;
mod webhooks;

use std::{collections::HashSet, num::NonZeroUsize, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use config::{Config, File, FileFormat};
use serde::Deserialize;

pub use browsers::{BrowserSettings, Origin, Proxy};
pub use environment::{environment, secret_variable};
pub use secret::{Hidden, Secrets};
pub use webhooks::{EndpointSettings, WebhookSettings};

use crate::{
    actors::Limits,
    domain::{Lines, Policy},
    postgres::{Database, DatabaseSettings},
    rate_limit::RateLimits,
    redis_link::RedisServer,
    waiting_room::RoomSettings,
};

/// The variables of the top-level settings. Any other is `STOCKADE_SECTION__KEY`.
const VARIABLES: &[(&str, &str)] = &[
    ("STOCKADE_LISTEN", "listen"),
    ("DATABASE_URL", "database_url"),
    ("REDIS_URL", "redis_url"),
    ("STOCKADE_ADMIN_TOKEN", "admin_token"),
    ("STOCKADE_SHOP_TOKEN", "shop_token"),
    ("STOCKADE_VIEWER_TOKEN", "viewer_token"),
    ("STOCKADE_METRICS_TOKEN", "metrics_token"),
    ("STOCKADE_BUYER_SECRET", "buyer_secret"),
    ("STOCKADE_WEBHOOK_URL", "webhooks.endpoints.default.url"),
    ("STOCKADE_WEBHOOK_SECRET", "webhooks.endpoints.default.secret"),
];

/// Only the command line reads it, but it is often set beside the server's own.
const CLIENT_VARIABLE: &str = "STOCKADE_URL";

/// `config/default.toml` describes each field.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub listen: String,
    pub database_url: Option<Hidden>,
    pub redis_url: Option<Hidden>,
    #[serde(default)]
    pub admin_token: Secrets,
    #[serde(default)]
    pub shop_token: Secrets,
    #[serde(default)]
    pub viewer_token: Secrets,
    #[serde(default)]
    pub metrics_token: Secrets,
    #[serde(default)]
    pub buyer_secret: Secrets,
    pub server: ServerSettings,
    pub database: DatabaseSettings,
    pub holds: Policy,
    pub limits: Limits,
    pub browsers: BrowserSettings,
    pub rate_limits: RateLimits,
    pub waiting_room: RoomSettings,
    pub webhooks: WebhookSettings,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerSettings {
    pub workers: u8,
    pub max_connections: NonZeroUsize,
    pub request_timeout_seconds: std::num::NonZeroU16,
    pub drain_delay_seconds: u16,
}

impl Settings {
    /// Of two variables with one name, the later wins. An empty one counts as unset.
    pub fn load(
        file: Option<&Path>,
        environment: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let defaults = File::from_str(include_str!("../../config/default.toml"), FileFormat::Toml);
        let mut builder = Config::builder().add_source(defaults);
        let known = known_variables(builder.build_cloned()?)?;
        if let Some(path) = file {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            builder = builder.add_source(File::from_str(&text, FileFormat::Toml));
        }
        let mut unknown = Vec::new();
        for (name, value) in environment.into_iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(key) = key_of(&name) {
                builder = builder.set_override(key, value).context(name)?;
            } else if name.starts_with("STOCKADE_") && name != CLIENT_VARIABLE {
                if let Some(meant) = known.iter().find(|known| gist(known) == gist(&name)) {
                    bail!("{name} is not a setting. Did you mean {meant}?");
                }
                // Not refused: Kubernetes sets STOCKADE_PORT and more for a service of that name.
                unknown.push(name);
            }
        }
        if !unknown.is_empty() {
            unknown.sort();
            log::warn!("these variables are not settings, and have no effect: {unknown:?}");
        }
        let settings: Self = serde_path_to_error::deserialize(builder.build().map_err(unquoted)?)
            .map_err(|error| {
            let (key, fault) = (error.path().to_string(), error.inner().to_string());
            anyhow!("{}: {}", describe(&key), fault.replace(&format!(" for key `{key}`"), ""))
        })?;
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.holds.default_seconds <= self.holds.max_seconds,
            "holds.default_seconds must not be more than holds.max_seconds"
        );
        let least = 2 * Lines::MAX as u32;
        ensure!(
            self.limits.waiting_orders >= least,
            "limits.waiting_orders must be at least {least}"
        );
        ensure!(self.limits.waiting_changes >= 2, "limits.waiting_changes must be at least 2");
        ensure!(self.limits.live_items >= 1, "limits.live_items must be at least 1");

        let roles = [&self.admin_token, &self.shop_token, &self.viewer_token, &self.metrics_token];
        let mut seen = HashSet::new();
        ensure!(
            roles.iter().flat_map(|tokens| tokens.iter()).all(|token| seen.insert(token)),
            "the same token is given twice among the admin, shop, viewer and metrics tokens"
        );
        ensure!(
            self.buyer_secret.iter().all(|secret| !seen.contains(secret)),
            "STOCKADE_BUYER_SECRET must differ from every token"
        );
        let RateLimits { buyer_per_second, address_per_second, .. } = self.rate_limits;
        ensure!(
            buyer_per_second.max(address_per_second) <= 1_000_000_000,
            "rate_limits.buyer_per_second and address_per_second must be at most 1000000000"
        );
        Ok(())
    }

    pub fn database(&self) -> Result<Database> {
        let url = self.database_url.as_ref().context("DATABASE_URL is not set")?;
        url.expose().parse().context("DATABASE_URL is not valid")
    }

    pub fn redis(&self) -> Result<Option<RedisServer>> {
        let server = self.redis_url.as_ref().map(|url| url.expose().parse());
        server.transpose().context("REDIS_URL is not valid")
    }
}

fn key_of(variable: &str) -> Option<String> {
    if let Some((_, key)) = VARIABLES.iter().find(|(name, _)| *name == variable) {
        return Some((*key).into());
    }
    let path = variable.strip_prefix("STOCKADE_").filter(|path| path.contains("__"))?;
    Some(path.replace("__", ".").to_lowercase())
}

fn known_variables(defaults: Config) -> Result<Vec<String>> {
    let mut known: Vec<_> = VARIABLES.iter().map(|(name, _)| name.to_string()).collect();
    for (section, settings) in defaults.cache.into_table()? {
        let keys = settings.into_table().unwrap_or_default().into_keys();
        known.extend(keys.map(|key| format!("STOCKADE_{section}__{key}").to_uppercase()));
    }
    Ok(known)
}

/// A variable's name without what people get wrong: its prefix and its underscores.
fn gist(variable: &str) -> String {
    variable.trim_start_matches("STOCKADE_").replace('_', "").to_uppercase()
}

fn describe(key: &str) -> String {
    match VARIABLES.iter().find(|(_, known)| *known == key) {
        Some((variable, _)) => format!("setting {key} ({variable})"),
        None => format!("setting {key}"),
    }
}

/// A syntax error quotes its line, which may hold a secret.
fn unquoted(error: config::ConfigError) -> anyhow::Error {
    let message = error.to_string();
    let lines: Vec<_> = message.lines().filter(|line| !line.contains(" |")).collect();
    anyhow!("the settings file is not valid: {}", lines.join(": "))
}

//! Settings that are kept out of sight.

use std::fmt;

use serde::Deserialize;

/// Text that must never reach a log.
#[derive(Clone, Deserialize)]
pub struct Hidden(String);

impl Hidden {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Hidden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<hidden>")
    }
}

/// A comma-separated list of secrets, so that one can be rotated in before another goes.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Secrets(Vec<Hidden>);

impl Secrets {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Hidden::expose)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<String> for Secrets {
    type Error = &'static str;

    fn try_from(list: String) -> Result<Self, Self::Error> {
        let secrets = list.split(',').map(str::trim).filter(|secret| !secret.is_empty());
        let check = |secret: &str| match secret.chars().count() {
            16.. => Ok(Hidden(secret.into())),
            _ => Err("each secret, between commas, must be at least 16 characters long"),
        };
        secrets.map(check).collect::<Result<_, _>>().map(Self)
    }
}

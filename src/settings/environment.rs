//! Reading the environment, where a secret may be given as the name of a file that holds it.

use anyhow::{Context, Result, ensure};

const SECRETS: [&str; 9] = [
    "DATABASE_URL",
    "REDIS_URL",
    "STOCKADE_ADMIN_TOKEN",
    "STOCKADE_SHOP_TOKEN",
    "STOCKADE_VIEWER_TOKEN",
    "STOCKADE_METRICS_TOKEN",
    "STOCKADE_BUYER_SECRET",
    "STOCKADE_WEBHOOK_URL",
    "STOCKADE_WEBHOOK_SECRET",
];

/// The process's variables, without those that are not Unicode. A secret's `NAME_FILE` comes out
/// as `NAME`, with what the file holds.
pub fn environment() -> Result<Vec<(String, String)>> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut variables = Vec::new();
    for (name, value) in all {
        variables.push(match name.strip_suffix("_FILE").filter(|name| is_secret(name)) {
            Some(name) => (name.to_owned(), secret_variable(name)?.unwrap_or_default()),
            None => (name, value),
        });
    }
    Ok(variables)
}

/// The variable `name`, or else the contents of the file that `{name}_FILE` names.
pub fn secret_variable(name: &str) -> Result<Option<String>> {
    let given = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    match (given(name), given(&format!("{name}_FILE"))) {
        (None, Some(path)) => {
            // The message leaves the path out, in case it is the secret itself.
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read the file that {name}_FILE names"))?;
            let text = text.trim_start_matches('\u{feff}').trim();
            ensure!(!text.is_empty(), "the file that {name}_FILE names is empty");
            ensure!(
                !text.contains(['\r', '\n']),
                "the file that {name}_FILE names has several lines. Separate secrets with commas"
            );
            Ok(Some(text.into()))
        }
        (Some(value), Some(_)) => {
            log::warn!("{name}_FILE is not read, because {name} is set too");
            Ok(Some(value))
        }
        (value, None) => Ok(value),
    }
}

fn is_secret(name: &str) -> bool {
    let is_of_endpoint = name.starts_with("STOCKADE_WEBHOOKS__ENDPOINTS__");
    SECRETS.contains(&name)
        || is_of_endpoint && (name.ends_with("__URL") || name.ends_with("__SECRET"))
}

//! Request bodies made of options, where one that was not given is left out.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::{Map, Value};

pub type Body = Map<String, Value>;

/// The fields of `options` that are set.
pub fn given(options: &impl Serialize) -> Result<Body> {
    let Value::Object(mut body) = serde_json::to_value(options)? else {
        bail!("options have names")
    };
    body.retain(|_, value| !value.is_null());
    Ok(body)
}

/// A patch that also clears the settings named, as their options are, in `clear`.
pub fn patch(mut body: Body, clear: &[String]) -> Result<Body> {
    for option in clear {
        let earlier = body.insert(option.replace('-', "_"), Value::Null);
        ensure!(
            earlier.is_none_or(|value| value.is_null()),
            "--{option} cannot be both set and cleared"
        );
    }
    ensure!(!body.is_empty(), "name a setting to change; --help lists them");
    Ok(body)
}

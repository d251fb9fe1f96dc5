//! Seeded runs of random commands and clock jumps, checked against a simple model: many over the
//! pure rules, and a few through HTTP.

mod http;
mod memory;
mod model;
mod rules;
mod steps;

use stockade::domain::Policy;

use crate::harness::{Value, json};

/// The model's clock counts seconds from the start of a run. Every duration in a step is a multiple
/// of this, so the real time that a run takes decides nothing.
const TICK: i64 = 1000;
const DEFAULT_HOLD: i64 = 2 * TICK;
const MAX_HOLD: i64 = 5 * TICK;

fn policy(grace: i64) -> Policy {
    let policy = json!({
        "default_seconds": DEFAULT_HOLD, "max_seconds": MAX_HOLD, "late_payment_seconds": grace,
    });
    serde_json::from_value(policy).unwrap()
}

/// An answer in the model's words.
fn verdict(body: &Value, replayed: bool) -> String {
    let words = match body["code"].is_null() {
        true => [&body["status"], &json!(replayed.then_some("replayed"))].map(Value::clone),
        false => [body["code"].clone(), body["reason"].clone()],
    };
    let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
    if words.is_empty() { "done".into() } else { words.join(" ") }
}

/// Requires `actual` to have everything in `expected`. Its objects may have more fields.
#[track_caller]
fn assert_agrees(actual: &Value, expected: &Value, context: &str) {
    fn agrees(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(_), Value::Object(fields)) => {
                fields.iter().all(|(name, field)| agrees(&actual[name], field))
            }
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual
                        .iter()
                        .zip(expected)
                        .all(|(actual, expected)| agrees(actual, expected))
            }
            _ => actual == expected,
        }
    }
    assert!(agrees(actual, expected), "{context}: the model has {expected}, not {actual}");
}

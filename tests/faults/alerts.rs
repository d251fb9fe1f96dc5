//! The example alert rules, run by `promtool` on made-up series. Each story says which alerts fire,
//! and no other may.

use std::{collections::BTreeSet, process::Command};

use crate::harness::{Value, json};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/alerts.yml");

const FAILED: &str = r#"stockade_webhook_attempts_total{endpoint="erp",outcome="failed"}"#;
const ACCEPTED: &str = r#"stockade_webhook_attempts_total{endpoint="erp",outcome="accepted"}"#;
const DEAD: &str = r#"stockade_webhook_attempts_total{endpoint="erp",outcome="dead"}"#;
const LAG: &str = r#"stockade_webhook_lag_seconds{endpoint="erp"}"#;
const UNAVAILABLE: &str = r#"stockade_requests_total{code="unavailable"}"#;
const OVERLOADED: &str = r#"stockade_orders_total{code="overloaded"}"#;
const SOLD: &str = r#"stockade_orders_total{code="ok"}"#;

// Counters over an hour, with a sample every 15 seconds.
const RISING: &str = "0+10x240";
const FLAT: &str = "0x240";
/// Rises once, in the first minute.
const BLIP: &str = "0 0 10x238";

type Series = Vec<(String, &'static str)>;

fn series<const N: usize>(given: [(&str, &'static str); N]) -> Series {
    given.map(|(name, values)| (name.into(), values)).into()
}

/// A histogram all of whose observations took between 4 and 8 seconds.
fn slow(histogram: &str, count: &'static str) -> Series {
    let bucket = |(bound, values)| (format!(r#"{histogram}_bucket{{le="{bound}"}}"#), values);
    [("4", FLAT), ("8", count), ("+Inf", count)].map(bucket).into()
}

/// What happens, and the one alert that it raises by the 20th minute, if any.
fn stories() -> Vec<(&'static str, Series, Option<&'static str>)> {
    let redis_fails = series([
        ("stockade_redis_down", "1x240"),
        (r#"stockade_requests_total{code="redis_unavailable"}"#, RISING),
        (UNAVAILABLE, FLAT),
    ]);
    let requests =
        |code: &str| vec![(format!(r#"stockade_requests_total{{code="{code}"}}"#), RISING)];
    let histograms =
        ["stockade_commit_seconds", "stockade_request_seconds", "stockade_expiry_lag_seconds"];
    let [commits, answers, expiry] = histograms.map(|name| slow(name, RISING));
    vec![
        (
            "a replica is lost",
            series([(r#"up{job="stockade",instance="b"}"#, "0x240")]),
            Some("ReplicaDown"),
        ),
        ("the database is lost", series([(UNAVAILABLE, RISING)]), Some("DatabaseUnavailable")),
        ("the standby is lost", requests("outcome_unknown"), Some("CommitsUnconfirmed")),
        ("a bug", requests("internal_error"), Some("InternalErrors")),
        ("overload", series([(OVERLOADED, RISING), (SOLD, RISING)]), Some("SheddingOrders")),
        (
            "payments wait",
            series([("stockade_waiting_changes", "2000x240")]),
            Some("PaymentsWaiting"),
        ),
        ("Redis hangs", [redis_fails.clone(), answers.clone()].concat(), Some("RedisDown")),
        ("Redis refuses", redis_fails, Some("RedisDown")),
        ("slow commits", commits, Some("SlowCommits")),
        (
            "slow answers",
            [answers, series([("stockade_redis_down", FLAT)])].concat(),
            Some("SlowAnswers"),
        ),
        ("slow expiry", expiry, Some("HoldsExpireLate")),
        (
            "half of webhooks fail",
            series([(FAILED, RISING), (ACCEPTED, RISING)]),
            Some("WebhooksFailing"),
        ),
        (
            "a quiet shop's receiver is gone",
            series([(FAILED, BLIP), (ACCEPTED, FLAT)]),
            Some("WebhooksFailing"),
        ),
        ("a slow receiver", series([(LAG, RISING), (ACCEPTED, RISING)]), Some("WebhooksBehind")),
        ("a dead letter", series([(DEAD, BLIP)]), Some("WebhookDeadLetters")),
        ("one retry succeeds", series([(FAILED, BLIP), (ACCEPTED, "0 0 0 10x237")]), None),
        ("a receiver restarts", series([(FAILED, "0+10x12 120x227"), (ACCEPTED, RISING)]), None),
        ("a receiver catches up", series([(LAG, "0+15x8 0x231")]), None),
        ("a failover", series([(UNAVAILABLE, BLIP)]), None),
        ("a moment of overload", series([(OVERLOADED, BLIP), (SOLD, FLAT)]), None),
        ("a slow moment", histograms.map(|name| slow(name, BLIP)).concat(), None),
    ]
}

/// `alert` fires at the end, and no other has fired at any time.
fn test(name: &str, series: Series, alert: Option<&str>) -> Value {
    let sample =
        |alert| json!({"labels": format!(r#"{{alertname="Stockade{alert}"}}"#), "value": 1});
    let expected: Vec<_> = alert.map(sample).into_iter().collect();
    let check = |firing: &str, at: &str| json!({"expr": format!("max by (alertname) ({firing})"), "eval_time": at, "exp_samples": expected});
    let series = series.iter().map(|(name, values)| json!({"series": name, "values": values}));
    json!({
        "name": name,
        "interval": "15s",
        "input_series": series.collect::<Vec<_>>(),
        "promql_expr_test": [
            check(r#"ALERTS{alertstate="firing"}"#, "20m"),
            check(r#"max_over_time(ALERTS{alertstate="firing"}[40m])"#, "40m"),
        ],
    })
}

#[test]
fn each_fault_raises_its_own_alert_and_no_other_and_a_brief_one_raises_none() {
    let mut tested = BTreeSet::from(["Down"]);
    let mut tests = vec![test("no replica is scraped", Vec::new(), Some("Down"))];
    for (name, mut series, alert) in stories() {
        series.push((r#"up{job="stockade",instance="a"}"#.into(), "1x240"));
        tested.extend(alert);
        tests.push(test(name, series, alert));
    }
    let rules = std::fs::read_to_string(RULES).unwrap();
    let alerts = rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: Stockade"));
    assert_eq!(tested, alerts.collect());

    // JSON is YAML too.
    let file = tempfile::NamedTempFile::new().unwrap();
    let suite = json!({"rule_files": [RULES], "evaluation_interval": "15s", "tests": tests});
    std::fs::write(&file, suite.to_string()).unwrap();
    let run = Command::new("promtool").args(["test", "rules"]).arg(file.path()).output();
    let run = run.expect("promtool is installed by `scripts/need promtool`");
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&[run.stdout, run.stderr].concat())
    );
}

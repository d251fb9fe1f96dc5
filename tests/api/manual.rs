//! docs/integrating.md, followed as a reader would.

use std::process::Command;

use stockade::domain::Code;

use super::*;

const PAGE: &str = include_str!("../../docs/integrating.md");

/// What differs from run to run.
fn without_id_and_times(answer: &Value) -> Value {
    with(answer.clone(), json!({"id": null, "created_at": null, "expires_at": null}))
}

#[tokio::test]
async fn every_request_in_the_manual_is_answered_as_it_says() {
    let shop = Shop::open().await;
    let mut blocks = code_blocks(PAGE).peekable();
    let mut order = String::new();
    while let Some((_, script)) = blocks.next() {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        shell.envs([
            ("STOCKADE_URL", &*shop.url),
            ("ADMIN", ADMIN),
            ("SHOP", SHOP),
            ("ORDER", &order),
        ]);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();

        match blocks.next_if(|(language, _)| *language == "json") {
            Some((_, shown)) => {
                let shown = serde_json::from_str(shown).unwrap();
                assert_eq!(without_id_and_times(&answer), without_id_and_times(&shown));
            }
            None => assert!(!answer.to_string().contains("\"code\""), "{script}{answer}"),
        }
        if answer["status"] == "held" {
            order = text(&answer["id"]).into();
        }
    }
    assert_eq!(shop.counts("BOOT-42").await, [115, 2, 1]);
    shop.assert_audit_is_clean().await;
}

#[test]
fn the_manual_lists_every_error_with_its_status() {
    for code in Code::ALL {
        let row = format!("| {} | `{}` |", code.status(), code.name());
        assert!(PAGE.contains(&row), "{row} is missing");
    }
}

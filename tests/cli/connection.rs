//! What the commands do when the server is busy, silent, or not Stockade at all.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::TcpListener,
};

use super::*;

const OVERLOADED: (u16, &str) =
    (503, r#"{"code": "overloaded", "detail": "Too much is waiting."}"#);
const UNKNOWN: (u16, &str) = (503, r#"{"code": "outcome_unknown", "detail": "It may have."}"#);
/// CSV, in a body that breaks off or in one that ends.
const CUT_CSV: u16 = 1;
const WHOLE_CSV: u16 = 2;
const HANG_UP: (u16, &str) = (0, "");

/// A server that gives these answers in turn, and then the last one for ever.
pub struct StandIn {
    pub url: String,
    /// Each request's idempotency key.
    keys: Arc<Mutex<Vec<String>>>,
    /// Each request's first line.
    targets: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    pub async fn answering(answers: &'static [(u16, &'static str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let keys = Arc::<Mutex<Vec<String>>>::default();
        let targets = Arc::<Mutex<Vec<String>>>::default();
        let (seen, asked) = (keys.clone(), targets.clone());
        tokio::spawn(async move {
            for (status, body) in answers.iter().chain(answers.last().into_iter().cycle()) {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                let header = |name| head.lines().find_map(|line| line.strip_prefix(name));
                let length = header("content-length: ").map_or(0, |length| length.parse().unwrap());
                stream.read_exact(&mut vec![0; length]).await.unwrap();
                seen.lock().unwrap().push(header("idempotency-key: ").unwrap_or_default().into());
                asked.lock().unwrap().push(head.lines().next().unwrap().into());
                let (code, kind) = match *status {
                    CUT_CSV | WHOLE_CSV => (200, "text/csv"),
                    code => (code, "application/problem+json"),
                };
                let answer = format!(
                    "HTTP/1.1 {code} \r\ncontent-type: {kind}\r\nretry-after: 0\r\n\
                     connection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len() + usize::from(*status == CUT_CSV)
                );
                if *status != HANG_UP.0 {
                    stream.write_all(answer.as_bytes()).await.unwrap();
                }
            }
        });
        Self { url, keys, targets }
    }

    fn operator(&self) -> Operator {
        Operator { url: self.url.clone(), token: ADMIN }
    }

    fn keys(&self) -> Vec<String> {
        self.keys.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_busy_or_silent_server_is_asked_again_with_the_same_key() {
    let server =
        StandIn::answering(&[OVERLOADED, UNKNOWN, HANG_UP, (200, r#"{"available": 8}"#)]).await;
    server.operator().run("item restock PEN --add 8").await.says("Available 8");
    let keys = server.keys();
    assert!(!keys[0].is_empty());
    assert_eq!(keys, [keys[0].as_str(); 4]);
}

#[tokio::test]
async fn giving_up_says_whether_the_command_may_have_acted_and_how_to_repeat_it() {
    let unsure = StandIn::answering(&[UNKNOWN, OVERLOADED]).await;
    let run = unsure.operator().run("item restock PEN --add 8").await;
    run.failed("gave up after 20 attempts").failed(&format!("--key {}", unsure.keys()[0]));

    let busy = StandIn::answering(&[OVERLOADED]).await;
    let run = busy.operator().run("item restock PEN --add 8").await.failed("overloaded");
    assert!(!run.stderr.contains("may have"), "{}", run.stderr);
    assert_eq!(busy.keys().len(), 20);
}

#[tokio::test]
async fn a_wrong_address_is_named() {
    for answers in [&[(200, "<html>")], &[(404, "<html>")]] {
        let other = StandIn::answering(answers).await;
        other.operator().run("item list").await.failed(&other.url).failed("STOCKADE_URL");
        assert_eq!(other.operator().run("export items").await.failed("STOCKADE_URL").stdout, "");
    }
    // Bound but not listening, so that the port refuses and nothing else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = closed.local_addr().unwrap();
    let operator = Operator { url: format!("http://{address}"), token: ADMIN };
    operator.run("audit").await.failed(&format!("no answer from http://{address}"));
    operator.import("sku,quantity\nA,x\n", "").await.failed("1 bad line").printed("line 2");
    Operator { url: address.to_string(), token: ADMIN }.run("audit").await.failed("http://");
}

#[tokio::test]
async fn an_export_that_breaks_off_fails_and_leaves_the_earlier_file() {
    let broken = &[
        (CUT_CSV, "order_id,sku\n9,A\n8,A\n7,A\n"),
        (500, r#"{"code": "internal_error", "detail": "No."}"#),
    ];
    let server = StandIn::answering(broken).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("orders.csv");
    std::fs::write(&file, "yesterday").unwrap();
    server
        .operator()
        .run_with(&["export", "orders", "-o", file.to_str().unwrap()])
        .await
        .failed("not complete");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "yesterday");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn an_export_goes_on_from_its_last_whole_entry_and_repeats_no_row() {
    let server = StandIn::answering(&[
        (CUT_CSV, "id,sku\n'=9,A"),
        (CUT_CSV, "id,sku\n'=9,A\n'=9,\"B\n8\"\n8,A\n8,B"),
        OVERLOADED,
        (WHOLE_CSV, "id,sku\n8,A\n8,BC\n7,A\n"),
    ])
    .await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("orders.csv");
    let export = ["export", "orders", "--bom", "-o", file.to_str().unwrap()];
    server.operator().run_with(&export).await.says("Wrote 3 orders");
    let expected = "\u{feff}id,sku\n'=9,A\n'=9,\"B\n8\"\n8,A\n8,BC\n7,A\n";
    assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
    let targets = server.targets.lock().unwrap();
    let resumed: Vec<_> = targets.iter().map(|target| target.contains("after=%3D9 ")).collect();
    assert_eq!(resumed, [false, false, true, true]);
}

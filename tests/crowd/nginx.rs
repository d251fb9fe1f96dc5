use std::{fs, os::unix::fs::PermissionsExt, process::Command, time::Instant};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use reqwest::Method;
use stockade::cli::local::{Daemon, free_port};

use super::*;

const PAGE: &str = "https://shop.example.com";
const ALLOW: &str = "access-control-allow-origin";

/// nginx with `config/nginx.conf`, before two replicas.
struct Front {
    client: Client,
    _nginx: Daemon,
    second: Server,
    venue: Venue,
    _home: TempDir,
}

impl Front {
    async fn open(edits: &[(&str, &str)]) -> Self {
        let venue = Venue::open(&[
            ("STOCKADE_BROWSERS__ORIGINS", PAGE),
            ("STOCKADE_BROWSERS__TRUSTED_PROXIES", "127.0.0.1"),
        ])
        .await;
        let (second, home) = (venue.replica(), tempfile::tempdir().unwrap());
        // Started by root, nginx's workers run as another user.
        fs::set_permissions(&home, fs::Permissions::from_mode(0o755)).unwrap();
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let local = [
            ("127.0.0.1:8081", venue.url.trim_start_matches("http://")),
            ("127.0.0.1:8082", second.url.trim_start_matches("http://")),
            ("listen 80;", &format!("listen {address};")),
            ("/var/cache/nginx-stockade", "cache"),
        ];
        let mut site = include_str!("../../config/nginx.conf").to_owned();
        for (from, to) in local.iter().chain(edits) {
            assert!(site.contains(from), "{from}");
            site = site.replace(from, to);
        }
        let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let paths = paths.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let whole = format!(
            "daemon off; pid pid; error_log stderr notice; events {{}}
             http {{ access_log off; {paths}\n{site} }}"
        );
        fs::write(home.path().join("nginx.conf"), whole).unwrap();

        let mut command = Command::new("nginx");
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(home.path());
        let mut nginx = Daemon::spawn(&mut command, &home.path().join("log")).unwrap();
        nginx.wait_for(|log| log.contains("start worker process ").then_some(())).unwrap();
        let client = Client::new(format!("http://{address}"), ADMIN);
        Self { client, _nginx: nginx, second, venue, _home: home }
    }
}

#[tokio::test]
async fn nginx_caches_the_public_view_for_a_second_and_for_each_origin() {
    let front = Front::open(&[]).await;
    front.client.add_drop(1, json!({})).await;
    let (anyone, started, mut misses) = (front.client.with_token(""), Instant::now(), 0);
    for nth in 0..60 {
        let request = anyone.request(Method::GET, &format!("{PUBLIC}?{nth}"));
        let origin = (nth % 2 == 0).then_some(PAGE);
        let answer =
            Answer::to(origin.iter().fold(request, |it, page| it.header("Origin", *page))).await;
        assert_eq!((answer.status, answer.header(ALLOW)), (200, origin));
        misses += u64::from(answer.header("x-cache") != Some("HIT"));
    }
    assert!(misses <= 2 * (2 + started.elapsed().as_secs()), "{misses}");

    front.client.edit_drop(json!({"paused": true})).await;
    let shown = async || (anyone.get(PUBLIC).await.body["state"] == "paused").then_some(());
    eventually("the pause shows", shown).await;
}

#[tokio::test]
async fn nginx_carries_a_sale_past_a_dead_replica_and_answers_in_problems() {
    let mut front = Front::open(&[]).await;
    let client = front.client.clone();
    client.add_queued_drop(10, PAST).await;
    client.add_item("A/B+C #1&50%", 3, json!({})).await;
    assert_eq!(client.counts("A/B+C #1&50%").await, [3, 0, 0]);

    let kill = async |server: &mut Server| {
        server.process.signal(Signal::SIGKILL);
        eventually("it has died", async || server.process.exit_status()).await;
    };
    for (nth, buyer) in buyers(10).iter().enumerate() {
        if nth == 5 {
            kill(&mut front.second).await;
        }
        client.join(buyer).await;
        client.buy_with(buyer, &client.until(buyer, "admitted").await).await.expect(201);
    }
    assert_eq!(client.counts("SHOE").await, [0, 10, 0]);

    kill(&mut front.venue.shop.server).await;
    let answer = client.buy("b", "SHOE").await;
    assert_eq!((answer.header("retry-after"), answer.header(ALLOW)), (Some("1"), Some("*")));
    answer.refused(503, "outcome_unknown");
}

#[tokio::test]
async fn nginx_limits_visitors_but_not_the_shops_backend() {
    let tight = [("rate=100r/s", "rate=1r/m"), ("burst=200", "burst=9")];
    let flood = async |front: Front| join_all((0..30).map(|_| front.client.get("/healthz"))).await;
    let mut refused = flood(Front::open(&tight).await).await;
    refused.retain(|answer| answer.status != 200);
    assert_eq!(refused.len(), 20);
    for answer in refused {
        assert_eq!((answer.header("retry-after"), answer.header(ALLOW)), (Some("1"), Some("*")));
        answer.refused(429, "rate_limited");
    }
    let exempt = [tight[0], tight[1], ("# 10.0.0.0/8 1;", "127.0.0.1 1;")];
    assert!(flood(Front::open(&exempt).await).await.iter().all(|answer| answer.status == 200));
}

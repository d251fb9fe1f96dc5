//! Clients that hang up, or stall in the middle of a body.

use futures_util::future::join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

/// So that no deadline ends a request that these tests leave open.
const PATIENT: (&str, &str) = ("STOCKADE_SERVER__REQUEST_TIMEOUT_SECONDS", "600");

/// A connection on which a request has been sent, with `body` as the first of its `length` bytes.
async fn send(client: &Client, line: &str, token: &str, length: usize, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(client.url.trim_start_matches("http://")).await.unwrap();
    let request = format!(
        "{line} HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {token}\r\n\
         Idempotency-Key: {}\r\nContent-Length: {length}\r\n\r\n{body}",
        new_key()
    );
    // A refusal may close the connection before all is sent.
    stream.write_all(request.as_bytes()).await.ok();
    stream
}

async fn status_line(mut stream: TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start).into()
}

/// Sends a FIN, and returns all that is answered before the server closes the connection too.
async fn hang_up(mut stream: TcpStream) -> String {
    stream.shutdown().await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.ok();
    answer
}

#[tokio::test]
async fn orders_whose_clients_hang_up_while_they_wait_are_dropped() {
    let shop = Shop::open_with(&[PATIENT]).await;
    shop.add_item("SHOE", 1000, json!({})).await;
    let until_waiting = async |count: usize| {
        let line = format!("stockade_waiting_orders {count}\n");
        eventually(&line, async || shop.get("/metrics").await.text.contains(&line).then_some(()))
            .await
    };
    // The first order's batch stops at its insert, so the others have to wait for the writer.
    let blocker = connect(&shop.database.url).await;
    blocker.batch_execute("BEGIN; LOCK stockade.orders IN SHARE MODE").await.unwrap();
    let body = cart("b", &[("SHOE", 1)]).to_string();
    let order = async || send(&shop, "POST /v1/orders", SHOP, body.len(), &body).await;
    let first = order().await;
    let blocked = "SELECT count(*) FROM pg_locks WHERE relation = 'stockade.orders'::regclass
                   AND NOT granted AND database =
                       (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually("blocked", async || (shop.database.number(blocked).await > 0).then_some(())).await;
    let others = join_all((0..200).map(|_| order())).await;
    until_waiting(201).await;

    assert_eq!(join_all(others.into_iter().map(hang_up)).await.concat(), "");
    blocker.batch_execute("COMMIT").await.unwrap();
    assert_eq!(status_line(first).await, "HTTP/1.1 201");
    until_waiting(0).await;
    assert_eq!(shop.counts("SHOE").await, [999, 1, 0]);
}

#[tokio::test]
async fn long_polls_whose_clients_hang_up_make_room_for_others() {
    let shop = Shop::open().await;
    let poll = async || send(&shop, "GET /v1/events?wait=30", SHOP, 0, "").await;
    // One more than there is room for, so that one is refused.
    let mut polls = join_all((0..257).map(|_| poll())).await;
    let answers = polls.iter().map(|poll| Box::pin(async { poll.peek(&mut [0]).await }));
    let refused = futures_util::future::select_all(answers).await.1;
    assert_eq!(status_line(polls.swap_remove(refused)).await, "HTTP/1.1 503");

    // A busy database may have turned more of them away, but none may wait out its time.
    let answers = join_all(polls.into_iter().map(hang_up)).await;
    assert!(answers.iter().all(|answer| answer.is_empty() || answer.starts_with("HTTP/1.1 503")));
    let served = async || (shop.get("/v1/events?wait=1").await.status == 200).then_some(());
    eventually("another may wait", served).await;
}

#[tokio::test]
async fn a_buyers_body_may_hold_the_largest_cart_and_little_more() {
    let venue = Venue::open(&[]).await;
    let skus: Vec<_> = (100..200).map(|nth| format!("{nth}{}", "👟".repeat(125))).collect();
    let lines: Vec<_> = skus.iter().map(|sku| (&**sku, 1)).collect();
    let buyer = venue.as_buyer("b");
    buyer.place("k", cart("b", &lines)).await.refused(422, "unknown_sku");

    let token = sign(SECRET, &claims("b"));
    let stalled = send(&venue, "POST /v1/orders", &token, 250_000, "{").await;
    assert_eq!(status_line(stalled).await, "HTTP/1.1 413");
    let chunks = [Ok::<_, std::io::Error>(" ".repeat(70_000))];
    let body = reqwest::Body::wrap_stream(futures_util::stream::iter(chunks));
    let unannounced = buyer.request(reqwest::Method::POST, QUEUE).body(body);
    Answer::to(unannounced).await.refused(413, "too_large");
}

#[tokio::test]
async fn bodies_that_stall_turn_away_only_the_large_bodies_of_their_own_role() {
    let venue = Venue::open(&[PATIENT]).await;
    let buyer = sign(SECRET, &claims("b"));
    let order = async |token: &str, size: usize| {
        let body = format!("{}{}", cart("b", &[("NONE", 1)]), " ".repeat(size));
        status_line(send(&venue, "POST /v1/orders", token, body.len(), &body).await).await
    };
    let floods = [(&*buyer, 400, 60_000, &[SHOP, ADMIN][..]), (SHOP, 300, 250_000, &[ADMIN])];
    for (token, count, size, others) in floods {
        let (line, body) = ("POST /v1/orders", " ".repeat(size));
        let _stalled =
            join_all((0..count).map(|_| send(&venue, line, token, size + 1, &body))).await;
        // Refused bodies give their share back, so go on stalling more until none is left.
        let mut more = Vec::new();
        eventually("the budget is used up", async || {
            more.push(send(&venue, line, token, size, &body[..size / 2]).await);
            (order(token, size).await == "HTTP/1.1 503").then_some(())
        })
        .await;
        assert_eq!(order(token, 0).await, "HTTP/1.1 422");
        for other in others {
            assert_eq!(order(other, 200_000).await, "HTTP/1.1 422");
        }
    }
}

//! What a receiver sees of the connections that webhooks come over.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

use super::*;

/// Answers one request with a body that comes after its head, as many servers' does.
fn answer_in_two_parts(connection: &mut BufReader<TcpStream>) {
    let head = connection.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
    connection.read_exact(&mut vec![0; length.expect("the connection was closed")]).unwrap();
    connection.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n").unwrap();
    std::thread::sleep(Duration::from_millis(10));
    connection.get_mut().write_all(b"ok").unwrap();
}

#[tokio::test]
async fn a_connection_is_used_again_after_an_answer_with_a_body() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let shop = shop_with_item(&endpoint(&url)).await;
    let receiver = std::thread::spawn(move || {
        let connection = listener.accept().unwrap().0;
        connection.set_nodelay(true).unwrap();
        let mut connection = BufReader::new(connection);
        (0..2).for_each(|_| answer_in_two_parts(&mut connection));
    });

    let sent = "SELECT position - (SELECT count(*) FROM stockade.deliveries)
                FROM stockade.webhook_cursors";
    eventually("a delivery", async || (shop.database.number(sent).await == 1).then_some(())).await;
    shop.buy("ann", "SHOE").await.expect(201);
    eventually("a second request", async || receiver.is_finished().then_some(())).await;
    receiver.join().unwrap();
}

#[tokio::test]
async fn only_an_https_endpoint_needs_root_certificates() {
    let receiver = Receiver::answering(200);
    let no_roots = |url| [&endpoint(url)[..], &[("SSL_CERT_FILE", "/dev/null")]].concat();
    let shop = shop_with_item(&no_roots(&receiver.url)).await;
    receiver.wait_for(1).await;

    let secure = receiver.url.replace("http:", "https:");
    let error = Server::run(&mut serve(&shop.database.url, &no_roots(&secure))).err().unwrap();
    assert!(error.to_string().contains("webhook endpoint default"), "{error}");
}

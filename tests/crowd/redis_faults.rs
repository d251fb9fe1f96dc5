use std::{cell::RefCell, collections::BTreeSet, process::Command};

use futures_util::future::join_all;
use stockade::cli::local::free_port;

use super::{draw::drawn, *};

async fn until_it_answers(client: &Client, buyer: &str, body: Value) -> Value {
    let join = async || client.as_buyer(buyer).post(QUEUE, body.clone()).await;
    eventually("a join", async || Some(join().await).filter(|it| it.status != 503))
        .await
        .expect(200)
}

#[tokio::test]
async fn while_redis_is_down_only_the_line_stops() {
    let mut venue = Venue::open(&[]).await;
    venue.add_queued_drop(2, PAST).await;
    venue.add_item("HAT", 1, json!({})).await;
    let place = venue.join("a").await;
    venue.redis.crash();

    let started_meanwhile = venue.replica();
    for replica in [&*venue, &*started_meanwhile] {
        let buyer = replica.as_buyer("b");
        for answer in [buyer.post(QUEUE, json!({})).await, buyer.get(QUEUE).await] {
            assert_eq!(answer.header("retry-after"), Some("1"));
            answer.refused(503, "unavailable");
        }
        replica.with_token("").get(PUBLIC).await.expect(200);
        replica.get("/readyz").await.expect(200);
    }
    started_meanwhile.buy_with("a", &place).await.expect(201);
    venue.buy("b", "HAT").await.expect(201);
    let reported = async || venue.get("/metrics").await.text.contains("redis_down 1").then_some(());
    eventually("the metrics show it", reported).await;

    venue.redis.start(&[]).unwrap();
    assert_eq!(until_it_answers(&started_meanwhile, "b", json!({})).await["state"], "admitted");
    assert_eq!(until_it_answers(&venue, "c", json!({})).await["state"], "waiting");
}

#[tokio::test]
async fn a_redis_that_answers_but_refuses_calls_counts_as_down_and_is_logged_once() {
    let faults = [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "OOM"),
        ("REPLICAOF 127.0.0.1 OWN_PORT", "REPLICAOF NO ONE", "read only"),
        ("ACL SETUSER default resetkeys", "ACL SETUSER default allkeys", "permissions"),
    ];
    let suffer = async |(fault, cure, cause): (&str, &str, &str)| {
        let venue = Venue::open(&[]).await;
        venue.add_queued_drop(1, PAST).await;
        venue.join("a").await;
        let url = venue.redis.url();
        venue.ask_redis::<()>(&fault.replace("OWN_PORT", url.rsplit_once(':').unwrap().1));
        let shows = async |line: &str| venue.get("/metrics").await.text.contains(line);
        eventually(fault, async || shows("redis_down 1\n").await.then_some(())).await;

        let poll = async || venue.as_buyer("a").get(QUEUE).await;
        eventually("a poll fails", async || (poll().await.status == 503).then_some(())).await;
        for _ in 0..9 {
            poll().await.refused(503, "unavailable");
        }
        assert!(shows("requests_total{code=\"redis_unavailable\"} 10\n").await);
        assert!(shows("requests_total{code=\"unavailable\"} 0\n").await);
        assert!(shows("redis_down 1\n").await);

        venue.ask_redis::<()>(cure);
        eventually(cure, async || shows("redis_down 0\n").await.then_some(())).await;
        assert_eq!(venue.poll("a").await["state"], "admitted");
        let log = venue.shop.server.process.log();
        let told: Vec<_> = log.lines().filter(|line| line.contains("Redis")).collect();
        assert!(told.len() == 2 && told[0].contains(cause), "{log}");
    };
    join_all(faults.map(suffer)).await;
}

#[tokio::test]
async fn a_redis_that_hangs_is_given_up_and_orders_go_on() {
    let venue = Venue::open(&[("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "100")]).await;
    venue.add_queued_drop(2, PAST).await;
    let place = venue.join("a").await;
    let pid: String = venue.ask_redis("INFO server");
    let pid = pid.split_once("process_id:").unwrap().1.lines().next().unwrap().parse().unwrap();
    let signal = |signal| nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal).unwrap();
    signal(nix::sys::signal::SIGSTOP);
    venue.buy_with("a", &place).await.expect(201);
    venue.as_buyer("b").post(QUEUE, json!({})).await.refused(503, "unavailable");
    signal(nix::sys::signal::SIGCONT);
    until_it_answers(&venue, "b", json!({})).await;
}

#[tokio::test]
async fn after_a_flush_early_joiners_get_their_places_back() {
    let venue = Venue::open(&[]).await;
    venue.add_queued_drop(1, FUTURE).await;
    let early = buyers(10);
    let places = join_all(early.iter().map(|buyer| venue.join(buyer))).await;
    venue.edit_drop(json!({"starts_at": PAST, "paused": true})).await;
    let line = drawn(early.clone(), &venue.join("late").await["draw"]["seed"]);

    venue.ask_redis::<()>("FLUSHALL");
    venue.as_buyer("b0").get(QUEUE).await.refused(404, "not_found");
    let ticket = |nth: usize| json!({"ticket": places[nth]["ticket"]});
    venue.as_buyer("late").post(QUEUE, ticket(0)).await.expect(200);
    assert_eq!(venue.join("b3").await["position"], 2, "without a ticket, b3 is a late arrival");
    for (nth, buyer) in early.iter().enumerate() {
        venue.as_buyer(buyer).post(QUEUE, ticket(nth)).await.expect(200);
    }
    for (ahead, buyer) in line.iter().map(String::as_str).chain(["late"]).enumerate() {
        assert_eq!(venue.poll(buyer).await["position"], ahead + 1);
    }
    venue.edit_drop(json!({"paused": false})).await;
    venue.until(&line[0], "admitted").await;

    let keys: Vec<String> = venue.ask_redis("KEYS *");
    let tags: BTreeSet<_> = keys.iter().map(|key| key.split(['{', '}']).nth(1).unwrap()).collect();
    assert_eq!(tags.len(), 1, "a room's keys must share a cluster slot: {keys:?}");
    assert!(keys.iter().all(|key| venue.ask_redis::<i64>(&format!("TTL {key}")) > 0));
}

#[tokio::test]
async fn a_room_that_loses_one_key_starts_again() {
    let venue = Venue::open(&[]).await;
    venue.add_drop(1, json!({"admission": "queue", "paused": true})).await;
    for part in ["records", "line", "state"] {
        assert_eq!(venue.join("a").await["position"], 1);
        assert_eq!(venue.join("b").await["position"], 2);
        let [key]: [String; 1] = venue.ask_redis(&format!("KEYS *:{part}"));
        venue.ask_redis::<()>(&format!("DEL {key}"));
        venue.as_buyer("b").get(QUEUE).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn a_ticket_does_not_buy_a_second_turn() {
    let venue = Venue::open(&[("STOCKADE_WAITING_ROOM__PASS_SECONDS", "2")]).await;
    venue.add_queued_drop(1, FUTURE).await;
    let ticket = json!({"ticket": venue.join("early").await["ticket"]});
    venue.edit_drop(json!({"starts_at": PAST})).await;
    venue.join("next").await;
    venue.join("last").await;
    venue.until("early", "admitted").await;
    venue.until("next", "admitted").await;
    venue.edit_drop(json!({"paused": true})).await;
    assert_eq!(venue.as_buyer("early").post(QUEUE, ticket).await.expect(200)["position"], 2);
}

/// What a page does, from joining until it has paid or has been told that all is sold.
async fn shop_to_the_end(admin: &Client, buyer: &str) -> Option<Value> {
    let outcome = eventually(buyer, async || {
        tokio::time::sleep(std::time::Duration::from_millis(150)).await;
        let place = admin.as_buyer(buyer).post(QUEUE, json!({})).await;
        assert!([200, 429, 503].contains(&place.status), "{}", place.text);
        match place.body["state"].as_str()? {
            "admitted" => {
                let order = admin.buy_with(buyer, &place.body).await;
                assert!([201, 409, 429].contains(&order.status), "{}", order.text);
                (order.status == 201).then_some(Some(order.body))
            }
            state => (state == "sold_out").then_some(None),
        }
    });
    Some(admin.pay(&outcome.await?, buyer).await.expect(200))
}

#[tokio::test]
async fn killing_and_flushing_redis_under_load_changes_no_order_and_no_count() {
    let mut venue = Venue::open(&[("STOCKADE_RATE_LIMITS__BUYER_PER_SECOND", "50")]).await;
    venue.add_queued_drop(10, PAST).await;
    // Until the faults are over, this keeps the sale from selling out.
    let blocker = venue.buy_with("blocker", &venue.join("blocker").await).await.expect(201);
    let second = venue.replica();
    let (replicas, buyers) = ([Client::clone(&venue), Client::clone(&second)], buyers(60));
    let paid = RefCell::new(Vec::new());
    let crowd = join_all(buyers.iter().enumerate().map(async |(nth, buyer)| {
        let order = shop_to_the_end(&replicas[nth % 2], buyer).await;
        paid.borrow_mut().extend(order);
    }));
    let faults = async {
        for round in 0..3 {
            eventually("sales", async || (paid.borrow().len() > round * 10).then_some(())).await;
            venue.restock("SHOE", &new_key(), json!({"quantity": 10})).await.expect(200);
            match round {
                1 => venue.ask_redis("FLUSHALL"),
                _ => {
                    venue.redis.crash();
                    venue.as_buyer("b0").get(QUEUE).await.expect(503);
                    venue.redis.start(&[]).unwrap();
                }
            }
        }
        venue.cancel(&blocker).await.expect(200);
    };
    tokio::join!(crowd, faults);

    let ids =
        |orders: Vec<Value>| BTreeSet::from_iter(orders.iter().map(|it| it["id"].to_string()));
    assert_eq!(ids(venue.list("/v1/orders?status=confirmed").await), ids(paid.take()));
    assert_eq!(venue.counts("SHOE").await, [0, 0, 40]);
    venue.assert_audit_is_clean().await;
}

#[tokio::test]
async fn redis_is_reached_over_tls_only_if_its_certificate_is_trusted() {
    let home = tempfile::tempdir().unwrap();
    for name in ["redis", "other"] {
        let arguments = format!(
            "req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&home).output();
        assert!(made.unwrap().status.success());
    }
    let port = free_port().unwrap();
    let listen = format!("tls-port {port}");
    let tls = [&listen, "tls-cert-file redis.pem", "tls-key-file redis.key", "tls-auth-clients no"];
    let redis = Redis::launch(home.path(), &tls).unwrap();
    let url =
        format!("{}:{port}", redis.url().rsplit_once(':').unwrap().0).replace("redis:", "rediss:");

    let database = Database::fresh().await;
    let trusting = |file| {
        let roots = home.path().join(file).display().to_string();
        Server::start(&database.url, &[("REDIS_URL", &url), ("SSL_CERT_FILE", &roots)])
    };
    let (trustful, wary) = (trusting("redis.pem"), trusting("other.pem"));
    trustful.add_queued_drop(1, PAST).await;
    assert_eq!(trustful.post(QUEUE, json!({"buyer": "b"})).await.expect(200)["state"], "admitted");
    wary.post(QUEUE, json!({"buyer": "b"})).await.refused(503, "unavailable");
    assert!(wary.process.log().contains("certificate"), "{}", wary.process.log());
    let told_to_trust = Server::start(&database.url, &[("REDIS_URL", &format!("{url}/#insecure"))]);
    told_to_trust.post(QUEUE, json!({"buyer": "b"})).await.expect(200);
}

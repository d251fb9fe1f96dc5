//! Starting, and refusing to.

use stockade::cli::local::free_port;

use super::cluster::at_ports;
use crate::harness::{Database, Server, Shop, json, serve};

fn refusal(database_url: &str) -> String {
    Server::run(&mut serve(database_url, &[])).err().expect("it started").to_string()
}

#[tokio::test]
async fn replicas_can_start_together_on_an_empty_database() {
    let database = Database::empty().await;
    // With this default, a replica that waited for its turn could miss what the first one did.
    let strict =
        format!("{}?options=-c%20default_transaction_isolation%3Dserializable", database.url);
    let servers = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| Server::start(&strict, &[]))).map(|s| s.join().unwrap())
    });
    servers[0].add_item("shoe", 4, json!({})).await;
    for server in &servers {
        server.buy("ann", "shoe").await.expect(201);
    }
    assert_eq!(servers[3].counts("shoe").await, [0, 4, 0]);
}

#[tokio::test]
async fn a_schema_from_a_newer_release_is_refused_if_it_has_new_rules() {
    let Shop { database, .. } = Shop::open().await;
    let from_the_future = "INSERT INTO stockade.migrations
                           SELECT 999, 'future', applied_on, checksum FROM stockade.migrations LIMIT 1;
                           CALL stockade.retire_releases_before(999)";
    database.execute(from_the_future).await;
    let log = refusal(&database.url);
    assert!(log.contains("version 999") && log.contains("newer release"), "{log}");
}

#[tokio::test]
async fn a_database_that_cannot_be_used_is_explained_without_its_password() {
    let database = Database::fresh().await;
    let mut wrong = url::Url::parse(&database.url).unwrap();
    let password = wrong.password().unwrap().to_owned();
    wrong.set_password(Some(&format!("{password}x"))).unwrap();
    let cases = [
        (wrong.to_string(), "password authentication failed"),
        (at_ports(&database.url, &[free_port().unwrap()]), "Connection refused"),
        (format!("{}_typo", database.url), "does not exist"),
        (format!("{}?sslmode=required", database.url), "sslmode must be"),
        (format!("{}?sslmode=require", database.url), "does not support TLS"),
        (format!("{}?sslrootcert=/no/such.pem", database.url), "/no/such.pem"),
        (format!("{}?pool=5", database.url), "unknown option `pool`"),
        (format!("{}?options=-c%20default_transaction_read_only%3Don", database.url), "writes"),
    ];
    for (url, cause) in cases {
        let log = refusal(&url);
        assert!(log.contains(cause) && !log.contains(&password), "{cause}: {log}");
    }
}

#[tokio::test]
async fn a_connection_string_may_be_keywords_and_have_options_meant_for_libpq() {
    let database = Database::fresh().await;
    let url = url::Url::parse(&database.url).unwrap();
    let keywords = format!(
        "hostaddr=127.0.0.1 port={} user=stockade password={} dbname={} sslmode = 'prefer' \
         application_name='shop sslmode=require' target_session_attrs=primary gssencmode=disable",
        url.port().unwrap(),
        url.password().unwrap(),
        &url.path()[1..],
    );
    let server = Server::start(&keywords, &[]);
    server.get("/readyz").await.expect(200);
    let named = "SELECT count(*) FROM pg_stat_activity
                 WHERE application_name = 'shop sslmode=require'";
    assert!(database.number(named).await > 0);
}

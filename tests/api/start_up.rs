//! Settings, and what the server writes to its log.

use super::*;

const SECRET: &str = "hunter2";

/// Requires the server to stop, naming `setting` and keeping the secret.
#[track_caller]
fn assert_stops(command: &mut std::process::Command, setting: &str) {
    let Err(error) = Server::run(command) else { panic!("it started despite {setting}") };
    let output = format!("{error:#}");
    assert!(output.contains(setting), "{setting} is not named in: {output}");
    assert!(!output.contains(SECRET) && !output.contains(ADMIN), "a secret is in: {output}");
}

#[tokio::test]
async fn a_wrong_variable_stops_start_up_and_is_named() {
    let database = Database::fresh().await;
    let (_, address) = database.url.split_once('@').unwrap();
    for (variable, value, named) in [
        ("DATABASE_URL", "", "DATABASE_URL"),
        ("DATABASE_URL", &format!("postgres://stockade:{SECRET}@{address}?sslmode=x"), "sslmode"),
        ("DATABASE_URL", &format!("postgres://stockade:{SECRET}@{address}"), "password"),
        ("STOCKADE_ADMIN_TOKEN", "", "STOCKADE_ADMIN_TOKEN"),
        ("STOCKADE_SHOP_TOKEN", &format!("{SHOP},{SECRET}12345678"), "STOCKADE_SHOP_TOKEN"),
        ("STOCKADE_VIEWER_TOKEN", ADMIN, "twice"),
        ("STOCKADE_LISTEN", "8080", "STOCKADE_LISTEN"),
        ("STOCKADE_DATABASE__WRITERS", "0", "database.writers"),
        ("STOCKADE_HOLDS__MAX_SECONDS", "soon", "holds.max_seconds"),
        ("STOCKADE_HOLDS__MAX_SECONDS", "599", "holds.default_seconds"),
        ("STOCKADE_HOLDS__MAX_SECOND", "900", "max_second"),
        ("STOCKADE_BROWSERS_ORIGINS", "https://shop.example", "STOCKADE_BROWSERS__ORIGINS"),
        ("STOCKADE_SHOPTOKEN", SECRET, "STOCKADE_SHOP_TOKEN"),
        (
            "STOCKADE_BUYER_SECRET_FILE",
            SECRET,
            "cannot read the file that STOCKADE_BUYER_SECRET_FILE",
        ),
        ("REDIS_URL_FILE", "/dev/null", "REDIS_URL_FILE names is empty"),
        ("STOCKADE_WEBHOOK_URL_FILE", "Cargo.toml", "several lines"),
        ("STOCKADE_REDIS_URL", SECRET, "mean REDIS_URL"),
    ] {
        assert_stops(&mut serve(&database.url, &[(variable, value)]), named);
    }
}

#[tokio::test]
async fn a_wrong_file_stops_start_up_and_is_not_quoted() {
    let database = Database::fresh().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    for (contents, named) in [
        (format!("admin_tokn = '{SECRET}'"), "admin_tokn"),
        ("[holds]\ndefault_secs = 5".into(), "default_secs"),
        (format!("\nshop_token = '{SECRET}"), "line 2"),
        (
            format!(
                "[webhooks.endpoints.'a b']\nurl = 'http://127.0.0.1:1/'\nsecret = '{SECRET}{SHOP}'"
            ),
            "only letters",
        ),
    ] {
        std::fs::write(&file, contents).unwrap();
        assert_stops(serve(&database.url, &[]).arg("--config").arg(file.path()), named);
    }
    assert_stops(serve(&database.url, &[]).args(["--config", "missing.toml"]), "missing.toml");
}

#[tokio::test]
async fn the_environment_overrides_the_file_and_the_file_the_defaults() {
    let database = Database::fresh().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[holds]\ndefault_seconds = 100\nmax_seconds = 200").unwrap();
    let from_kubernetes = ("STOCKADE_SERVER_PORT", "tcp://10.0.0.1:8080");
    let mut command =
        serve(&database.url, &[("STOCKADE_HOLDS__DEFAULT_SECONDS", "150"), from_kubernetes]);
    let server = Server::run(command.arg("--config").arg(file.path())).unwrap();
    let log = server.process.log();
    assert!(
        log.contains("no effect: [\"STOCKADE_SERVER_PORT\"]") && !log.contains("10.0.0.1"),
        "{log}"
    );
    server.add_item("A", 5, json!({})).await;
    assert_eq!(hold_length(&hold(&server, "ann", &[("A", 1)]).await), 150);
    let long = with(cart("ann", &[("A", 1)]), json!({"hold_seconds": 201}));
    server.place("key", long).await.invalid("hold_seconds");
}

#[tokio::test]
async fn secrets_are_read_from_files_by_the_server_and_the_command_line() {
    let (database, folder) = (Database::fresh().await, tempfile::TempDir::new().unwrap());
    let receiver = crate::webhooks::receiver::Receiver::answering(200);
    let mut command = serve(&database.url, &[]);
    for (name, value) in [
        ("DATABASE_URL", &*database.url),
        ("STOCKADE_ADMIN_TOKEN", ADMIN),
        ("STOCKADE_SHOP_TOKEN", SHOP),
        ("STOCKADE_WEBHOOKS__ENDPOINTS__ERP__URL", &receiver.url),
        ("STOCKADE_WEBHOOKS__ENDPOINTS__ERP__SECRET", "a secret that has enough bytes"),
    ] {
        std::fs::write(folder.path().join(name), format!("{value}\r\n")).unwrap();
        command.env_remove(name).env(format!("{name}_FILE"), folder.path().join(name));
    }
    let server = Server::run(command.env("STOCKADE_VIEWER_TOKEN_FILE", "unread")).unwrap();
    server.add_item("A", 1, json!({})).await;
    server.with_token(SHOP).buy("ann", "A").await.expect(201);
    server.with_token(VIEWER).get("/v1/items").await.expect(200);
    receiver.wait_for(1).await;
    assert!(server.process.log().contains("STOCKADE_VIEWER_TOKEN_FILE is not read"));

    let mut audit = stockade();
    audit.arg("audit").env("STOCKADE_URL", &server.url);
    audit.env("STOCKADE_ADMIN_TOKEN_FILE", folder.path().join("STOCKADE_ADMIN_TOKEN"));
    let audit = audit.output().unwrap();
    assert!(audit.status.success(), "{audit:?}");
}

#[tokio::test]
async fn the_log_has_no_line_per_request_and_no_secret() {
    let shop = shop_with(25, json!({})).await;
    let lines = || shop.server.process.log().lines().count();
    let before = lines();
    for _ in 0..50 {
        shop.buy("ann", "A").await;
        shop.get("/nope").await.expect(404);
        shop.with_token(SECRET).get("/v1/items").await.expect(401);
        post_raw(&shop, "/v1/orders", "{").await.expect(400);
    }
    let log = shop.server.process.log();
    // A stalled machine can earn a warning or two, but not fifty.
    assert!(lines() - before < 10, "{log}");
    let password = url::Url::parse(&shop.database.url).unwrap().password().unwrap().to_owned();
    assert!([ADMIN, SHOP, SECRET, &password].iter().all(|secret| !log.contains(secret)), "{log}");
}

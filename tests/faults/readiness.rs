//! `/readyz` and the answers to orders agree when the database is short of something.

use futures_util::future::join_all;

use super::cluster::before_insert;
use crate::harness::{Database, Server, Shop, connect, eventually, json, new_key};

async fn until_ready(server: &Server) {
    eventually("it is ready", async || (server.get("/readyz").await.status == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn with_a_full_disk_orders_are_unavailable_and_the_replica_is_not_ready() {
    let shop = Shop::open().await;
    shop.add_item("shoe", 5, json!({})).await;
    // Only root could mount a small disk, so PostgreSQL is made to report a full one.
    let fail = "RAISE disk_full USING MESSAGE = 'No space left on device'";
    before_insert(&shop.database, "STATEMENT", fail).await;
    let no_new_files = format!(
        "CREATE FUNCTION public.refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN {fail}; END $$;
         CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
         EXECUTE FUNCTION public.refuse()"
    );
    shop.database.execute(&no_new_files).await;
    for _ in 0..2 {
        shop.buy("ann", "shoe").await.refused(503, "unavailable");
        shop.get("/readyz").await.refused(503, "unavailable");
    }
    assert_eq!(shop.server.process.log().matches("No space left on device").count(), 1);

    shop.database
        .execute("DROP EVENT TRIGGER refuse; DROP TRIGGER meddle ON stockade.orders")
        .await;
    shop.get("/readyz").await.expect(200);
    shop.buy("ann", "shoe").await.expect(201);
}

#[tokio::test]
async fn orders_get_the_few_connections_that_there_are_and_with_none_it_is_not_ready() {
    let (database, role) = (Database::empty().await, format!("role_{}", new_key()));
    let mut url = url::Url::parse(&database.url).unwrap();
    let (name, password) = (&url.path()[1..], url.password().unwrap());
    let limited = format!(
        "CREATE ROLE {role} LOGIN PASSWORD '{password}' CONNECTION LIMIT 3;
         GRANT ALL ON DATABASE {name} TO {role}"
    );
    database.execute(&limited).await;
    url.set_username(&role).unwrap();
    let server = Server::start(url.as_str(), &[]);
    server.add_item("shoe", 500, json!({})).await;
    let trade = async |buyer: usize| {
        for _ in 0..5 {
            let order = server.buy(&buyer.to_string(), "shoe").await.expect(201);
            server.reread(&order).await;
            server.pay(&order, &new_key()).await.expect(200);
        }
    };
    join_all((0..8).map(trade)).await;
    server.get("/readyz").await.expect(200);
    // It gives way while the replica believes that it has only one connection.
    let audit = async || server.get("/v1/admin/audit").await.body["ok"].as_bool();
    assert!(eventually("the audit runs", audit).await);

    let superuser = connect(&database.url).await;
    superuser.batch_execute(&format!("ALTER ROLE {role} CONNECTION LIMIT 0")).await.unwrap();
    let end_all = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = $1";
    superuser.query(end_all, &[&role]).await.unwrap();
    let (order, ready) = tokio::join!(server.buy("ann", "shoe"), server.get("/readyz"));
    assert_eq!([order.status, ready.status], [503, 503]);
    superuser.batch_execute(&format!("ALTER ROLE {role} CONNECTION LIMIT 3")).await.unwrap();
    until_ready(&server).await;
}

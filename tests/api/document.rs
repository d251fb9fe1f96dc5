//! The OpenAPI document and its page.

use super::*;

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(values) => values.iter().flat_map(references).collect(),
        Value::Object(fields) => {
            let own = fields.get("$ref").and_then(Value::as_str);
            fields.values().flat_map(references).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_document_needs_no_token_and_every_reference_in_it_resolves() {
    let shop = Shop::open().await;
    let document = shop.with_token("").get("/openapi.json").await.expect(200);
    assert!(document["paths"]["/v1/orders"]["post"]["responses"]["201"].is_object());
    let mut references = references(&document);
    assert!(references.contains(&"#/components/schemas/Order"));
    references.retain(|reference| document.pointer(&reference[1..]).is_none());
    assert!(references.is_empty(), "these lead nowhere: {references:?}");
}

#[test]
fn the_document_spells_error_codes_as_the_answers_do() {
    let document = json!(stockade::http::openapi());
    assert_eq!(
        document["components"]["schemas"]["Code"]["enum"],
        json!(stockade::domain::Code::ALL)
    );
}

#[tokio::test]
async fn the_page_loads_everything_from_the_server_itself() {
    let shop = Shop::open().await;
    let visitor = shop.with_token("");
    let page = visitor.get("/docs").await;
    assert_eq!(page.status, 200);
    let links =
        [" src=\"", " href=\""].into_iter().flat_map(|start| page.text.split(start).skip(1));
    let links: Vec<_> = links.map(|rest| rest.split_once('"').unwrap().0).collect();
    assert!(links.iter().any(|link| link.ends_with(".js")), "{}", page.text);
    for link in links {
        assert!(!link.contains("//"), "{link}");
        assert_eq!(visitor.get(&format!("/docs/{link}")).await.status, 200, "{link}");
    }
    assert!(visitor.get("/docs/swagger-initializer.js").await.text.contains("\"/openapi.json\""));
}

#[tokio::test]
async fn the_page_answers_mistakes_with_problems_too() {
    let shop = Shop::open().await;
    shop.get("/docs/nope.js").await.refused(404, "not_found");
    for path in ["/docs", "/docs/", "/openapi.json"] {
        shop.post(path, json!({})).await.refused(405, "method_not_allowed");
    }
}

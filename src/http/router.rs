//! Mounts the routes and the static pages, and answers the paths and methods that have none.

use actix_web::{
    HttpResponse,
    http::header,
    web::{self, Data, ServiceConfig},
};
use utoipa_swagger_ui::Config;

use super::{
    document::openapi,
    endpoint::reading,
    reply::Reply,
    routes::{dashboard, table},
    state::State,
};
use crate::domain::{Code, Problem};

pub fn mount(config: &mut ServiceConfig, state: &Data<State>) {
    let mut table = table(state);
    while let Some((path, ..)) = table.first() {
        let (path, mut allowed) = (path.clone(), Vec::new());
        let mut resource = web::resource(&path);
        for (_, method, route) in table.extract_if(.., |(other, ..)| *other == path) {
            allowed.push(method.to_string());
            resource = resource.route(route);
        }
        let allowed = allowed.join(", ");
        config.service(resource.default_service(web::to(move || not_allowed(allowed.clone()))));
    }
    let document = async || HttpResponse::Ok().json(openapi());
    let to_reference = async || web::Redirect::to("/docs/");
    let page = |path, route| {
        web::resource(path).route(route).default_service(web::to(|| not_allowed("GET".into())))
    };
    config
        .service(page("/openapi.json", reading().to(document)))
        .configure(dashboard::mount)
        .service(page("/docs", reading().to(to_reference)))
        .service(page("/docs/{file:.*}", reading().to(reference)))
        .default_service(web::to(async || Reply::Err(Problem::not_found("path"))));
}

/// Swagger UI's own service would answer a 404 or a 405 with no problem in it.
async fn reference(file: web::Path<String>) -> Reply {
    let config = Config::from("/openapi.json").validator_url("none");
    let file = utoipa_swagger_ui::serve(&file, config.into()).ok().flatten();
    let file = file.ok_or_else(|| Problem::not_found("path"))?;
    let mut response = HttpResponse::Ok();
    if file.gzpipped {
        response.insert_header(header::ContentEncoding::Gzip);
    }
    Ok(response.content_type(file.content_type).body(file.bytes.into_owned()))
}

async fn not_allowed(allowed: String) -> HttpResponse {
    let problem = Code::MethodNotAllowed.because(format!("This path takes {allowed}."));
    let mut response = HttpResponse::from_error(problem);
    if let Ok(allowed) = allowed.try_into() {
        response.headers_mut().insert(header::ALLOW, allowed);
    }
    response
}

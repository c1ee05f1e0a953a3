//! `GET /docs`: Swagger UI, served from the binary.

use std::sync::Arc;

use axum::{
    http::{StatusCode, header},
    response::{AppendHeaders, Html, IntoResponse, Redirect, Response},
};

use super::name_in;
use crate::transport::http::{Head, Route, failure};

/// The page holds a token, so it runs no script but ours, and talks to no server but this one.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; \
                      style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const SWAGGER_FILES: [&str; 3] = ["swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png"];

pub(super) fn routes() -> [Route; 3] {
    [
        Route::open("/docs", page),
        Route::open("/docs/", back_to_page),
        Route::open("/docs/{name}", asset),
    ]
}

fn page(_: &Head) -> Response {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("page.html"))).into_response()
}

/// The page's links are relative, so that it works under a proxy's prefix.
fn back_to_page(_: &Head) -> Response {
    Redirect::temporary("../docs").into_response()
}

fn asset(head: &Head) -> Response {
    let name = match name_in(head) {
        Ok(name) => name,
        Err(refusal) => return refusal,
    };
    if name == "page.js" {
        let media_type = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")];
        return (media_type, include_str!("page.js")).into_response();
    }
    match utoipa_swagger_ui::serve(&name, Arc::default()) {
        Ok(Some(file)) if SWAGGER_FILES.contains(&name.as_str()) => (
            [
                (header::CONTENT_TYPE, file.content_type.as_str()),
                (header::CACHE_CONTROL, "max-age=3600"),
            ],
            AppendHeaders(file.gzpipped.then_some((header::CONTENT_ENCODING, "gzip"))),
            file.bytes,
        )
            .into_response(),
        _ => failure(StatusCode::NOT_FOUND, "not_found", "There is no such file. Open /docs."),
    }
}

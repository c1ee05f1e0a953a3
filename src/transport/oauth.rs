//! What a client needs to start OAuth sign-in: the metadata of RFC 9728.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::http::{Head, OAUTH_METADATA, Route, failure};

pub(super) fn routes() -> Vec<Route> {
    let of_mcp = "/.well-known/oauth-protected-resource/mcp";
    vec![Route::open(OAUTH_METADATA, metadata), Route::open(of_mcp, metadata)]
}

fn metadata(head: &Head) -> Response {
    let Some(jwt) = &head.settings().auth.jwt else {
        let message = "This server has no OAuth sign-in. Its owner can set auth.jwt.";
        return failure(StatusCode::NOT_FOUND, "not_found", message);
    };
    let mut metadata = json!({
        "resource": format!("{}/mcp", head.base_url()),
        "resource_name": head.settings().server.name,
        "bearer_methods_supported": ["header"],
    });
    for (key, list) in
        [("authorization_servers", &jwt.issuer), ("scopes_supported", &jwt.advertised_scopes)]
    {
        if !list.is_empty() {
            metadata[key] = json!(list);
        }
    }
    Json(metadata).into_response()
}

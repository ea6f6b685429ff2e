//! The gateway's routes, and the middleware in front of them.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

use super::gateway::Gateway;
use super::rejection::{Kind, Rejection};
use super::{admission, call, playground, schema};

pub(super) fn router(gateway: Arc<Gateway>) -> Router {
    let routes = Router::new()
        .route("/v1/structured", post(call::complete))
        .route("/v1/validate", post(schema::validate))
        .route("/v1/inspect", post(schema::inspect))
        .route("/v1/models", get(models))
        .route("/metrics", get(metrics))
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .merge(playground::routes())
        .fallback(async || Rejection::new(StatusCode::NOT_FOUND, "not_found", "calls go to POST /v1/structured"))
        .method_not_allowed_fallback(async || {
            Rejection::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "see the Allow header")
        })
        .layer(middleware::from_fn_with_state(gateway.clone(), protect));
    gateway.guard.cors().into_iter().fold(routes, Router::layer).with_state(gateway)
}

/// The middleware of every route: it checks access and counts rejections.
async fn protect(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut response = match gateway.guard.check(&request) {
        Ok(()) => next.run(request).await,
        Err(rejection) => admission::drain_and_reject(request.into_body(), rejection).await.into_response(),
    };
    if let Some(&Kind(kind)) = response.extensions().get() {
        gateway.metrics.count_rejection(kind);
    }
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// `GET /v1/models`: what a client may ask for.
async fn models(State(gateway): State<Arc<Gateway>>) -> Json<Value> {
    Json(json!({ "models": gateway.clients.names(), "max_attempts": gateway.ceilings.max_attempts }))
}

/// `GET /metrics`
async fn metrics(State(gateway): State<Arc<Gateway>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], gateway.metrics.to_text())
}

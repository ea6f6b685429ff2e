//! An axum service that triages a tenant's support messages: shared state, choices, a look-up, a fallback and a stream.
//!
//! `STRUCTURED_MODEL=openai:gpt-6-luna cargo run --example service`, and then:
//! `curl -N localhost:3000/acme/triage/stream -d "Order 7 was charged twice."`

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use axum::routing::post;
use axum::{Json, Router};
use futures_lite::StreamExt;
use serde::{Deserialize, Serialize};
use structured_core::{Call, Client, StructuredOutput, WithFallback};

#[derive(Serialize, Deserialize, StructuredOutput)]
struct Triage {
    category: String,
    /// Null when the customer names no order.
    order: Option<u32>,
}

/// Gives an order's status, or null if there is no such order.
#[derive(Deserialize, StructuredOutput)]
struct GetOrder {
    id: u32,
}

struct Tenant {
    categories: Vec<String>,
    orders: HashMap<u32, String>,
}

impl Tenant {
    /// Stands in for a query, which can fail.
    async fn order(self: Arc<Self>, id: u32) -> io::Result<Option<String>> {
        Ok(self.orders.get(&id).cloned())
    }

    async fn has_order(self: Arc<Self>, id: Option<u32>) -> io::Result<bool> {
        let Some(id) = id else { return Ok(true) };
        Ok(self.order(id).await?.is_some())
    }
}

#[derive(Clone)]
struct App {
    client: Client,
    tenants: Arc<HashMap<String, Arc<Tenant>>>,
}

impl App {
    fn triage(
        &self,
        tenant: &str,
        text: String,
    ) -> Result<Call<'static, Triage, WithFallback<'static, &'static str>>, StatusCode> {
        let tenant = self.tenants.get(tenant).ok_or(StatusCode::NOT_FOUND)?;
        let for_tool = Arc::clone(tenant);
        let for_check = Arc::clone(tenant);
        Ok(Triage::complete(&self.client, text)
            .choices("category", &tenant.categories)
            .tool("get_order", move |query: GetOrder| Arc::clone(&for_tool).order(query.id))
            .check(move |triage| Arc::clone(&for_check).has_order(triage.order))
            .fallback("ask a person"))
    }
}

async fn whole(
    State(app): State<App>,
    Path(tenant): Path<String>,
    text: String,
) -> Result<impl IntoResponse, StatusCode> {
    app.triage(&tenant, text)?.await.map(Json).map_err(|error| {
        eprintln!("{error}");
        StatusCode::INTERNAL_SERVER_ERROR
    })
}

async fn streamed(
    State(app): State<App>,
    Path(tenant): Path<String>,
    text: String,
) -> Result<impl IntoResponse, StatusCode> {
    let events = app.triage(&tenant, text)?.stream().events();
    Ok(Sse::new(events.map(|event| Event::default().event(event.name()).json_data(event))))
}

fn router(client: Client) -> Router {
    let acme =
        Tenant { categories: vec!["billing".into(), "shipping".into()], orders: [(7, "charged twice".into())].into() };
    let app = App {
        client: client.system("Triage the message."),
        tenants: Arc::new([("acme".into(), Arc::new(acme))].into()),
    };
    Router::new()
        .route("/{tenant}/triage", post(whole))
        .route("/{tenant}/triage/stream", post(streamed))
        .with_state(app)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = Client::new([structured_providers::connect_default()?]).max_attempts(2);
    axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, router(client)).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use structured_core::provider::ToolCall;
    use structured_core::testing::Scripted;

    use super::*;

    /// The body of the service's response, when its model follows this script.
    async fn post(path: &'static str, script: Scripted) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, router(Client::new([script]))).into_future());
        let exchange = move || {
            let mut socket = std::net::TcpStream::connect(address).unwrap();
            socket.write_all(format!("POST {path} HTTP/1.0\r\ncontent-length: 8\r\n\r\nOrder 7?").as_bytes()).unwrap();
            let mut response = String::new();
            socket.read_to_string(&mut response).unwrap();
            response.split_once("\r\n\r\n").unwrap().1.to_owned()
        };
        tokio::task::spawn_blocking(exchange).await.unwrap()
    }

    fn looks_up_and_repairs() -> Scripted {
        Scripted::new([[ToolCall::new("get_order", r#"{"id": 7}"#)]])
            .then(r#"{"order": 7, "category": "money"}"#)
            .then(r#"{"category": "billing", "order": 7}"#)
    }

    #[tokio::test]
    async fn the_answer_is_one_of_the_tenants_categories() {
        let body = post("/acme/triage", looks_up_and_repairs()).await;
        assert_eq!(body, r#"{"degraded":false,"value":{"category":"billing","order":7}}"#);
    }

    #[tokio::test]
    async fn an_unknown_order_gives_the_fallback() {
        let body = post("/acme/triage", Scripted::new([r#"{"category": "billing", "order": 8}"#])).await;
        assert!(body.starts_with(r#"{"degraded":true,"fallback":"ask a person""#), "{body}");
    }

    #[tokio::test]
    async fn the_browser_sees_the_value_arrive() {
        let body = post("/acme/triage/stream", looks_up_and_repairs()).await;
        let last = "event: result\ndata: {\"data\":{\"category\":\"billing\",\"order\":7},\"degraded\":false}\n\n";
        assert!(body.starts_with("event: delta") && body.contains("event: restart") && body.ends_with(last), "{body}");
    }
}

//! A model server on loopback that speaks Chat Completions, plain and streamed.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router, routing};
use futures_lite::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

/// The name that reaches the mock, once `LLAMACPP_BASE_URL` is its [`Mock::url`].
pub const MODEL: &str = "llamacpp:mock";

/// The body of a request that the mock received.
#[derive(Clone, Debug)]
pub struct Asked(pub Value);

impl Asked {
    /// The text of the first user turn.
    pub fn prompt(&self) -> &str {
        let turn = self.0["messages"].as_array().unwrap().iter().find(|turn| turn["role"] == "user");
        turn.and_then(|turn| turn["content"].as_str()).unwrap_or_default()
    }

    /// Whether it sends an earlier reply back to be repaired.
    pub fn is_repair(&self) -> bool {
        self.0["messages"].as_array().unwrap().iter().any(|turn| turn["role"] == "assistant")
    }
}

/// What the mock answers. Each reply reports 10 input and 5 output tokens.
#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    /// The model's text or, with an error status, the server's message.
    pub text: String,
    pub finish_reason: &'static str,
    /// Of the text, which is one token. It is sent only when it is asked for.
    pub probability: f64,
    pub headers: Vec<(&'static str, &'static str)>,
    /// The wait before the response.
    pub delay: Duration,
    /// The wait before each streamed chunk.
    pub pace: Duration,
}

impl Reply {
    pub fn text(text: impl ToString) -> Self {
        Self {
            status: 200,
            text: text.to_string(),
            finish_reason: "stop",
            probability: 1.0,
            headers: Vec::new(),
            delay: Duration::ZERO,
            pace: Duration::ZERO,
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { status, ..Self::text(message) }
    }
}

struct Shared {
    answer: Box<dyn Fn(&Asked) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Asked>>,
}

/// It stops when it is dropped.
pub struct Mock {
    pub url: String,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

impl Mock {
    pub fn new(answer: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared { answer: Box::new(answer), requests: Mutex::default() });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let _context = runtime.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let listener = socket.listen(4096).unwrap().tap_io(|connection| drop(connection.set_nodelay(true)));
        let routes = Router::new().route("/v1/chat/completions", routing::post(complete));
        runtime.spawn(
            axum::serve(listener, routes.layer(DefaultBodyLimit::disable()).with_state(shared.clone())).into_future(),
        );
        Self { url, shared, runtime: Some(runtime) }
    }

    /// Gives these texts in turn, then the last one for ever.
    pub fn replying(texts: &[&str]) -> Self {
        let left = Mutex::new(texts.iter().rev().map(Reply::text).collect::<Vec<_>>());
        Self::new(move |_| {
            let mut left = left.lock().unwrap();
            if left.len() > 1 { left.pop().unwrap() } else { left[0].clone() }
        })
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.shared.requests.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        // A plain drop would panic inside an async test.
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn complete(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Response {
    let is_streamed = body["stream"] == true;
    let has_logprobs = body["logprobs"] == true;
    let asked = Asked(body);
    let Reply { status, text, finish_reason, probability, headers, delay, pace } = (shared.answer)(&asked);
    shared.requests.lock().unwrap().push(asked);
    wait(delay).await;

    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
    let logprobs = has_logprobs.then(|| json!({ "content": [{ "token": text, "logprob": probability.ln() }] }));
    let mut response = if status != 200 {
        (StatusCode::from_u16(status).unwrap(), Json(json!({ "error": { "message": text } }))).into_response()
    } else if is_streamed {
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunks(8).map(String::from_iter);
        let mut events: Vec<_> = pieces
            .map(|piece| json!({ "choices": [{ "index": 0, "delta": { "content": piece } }] }).to_string())
            .collect();
        let last = json!({ "index": 0, "delta": {}, "logprobs": logprobs, "finish_reason": finish_reason });
        let last = json!({ "choices": [last], "usage": usage });
        events.extend([last.to_string(), "[DONE]".into()]);
        let paced = stream::iter(events).then(move |data| async move {
            wait(pace).await;
            Ok::<_, Infallible>(Event::default().data(data))
        });
        Sse::new(paced).into_response()
    } else {
        let message = json!({ "role": "assistant", "content": text });
        let choice = json!({ "index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish_reason });
        Json(json!({ "choices": [choice], "usage": usage })).into_response()
    };
    for (name, value) in headers {
        response.headers_mut().insert(name, value.parse().unwrap());
    }
    response
}

/// A timer of no length would still wait for the next tick.
async fn wait(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

//! A whole call on loopback: what we and rstructor each add to bare reqwest and serde_json.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use rstructor::{LLMClient, OpenAIClient};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_benchmarks::inputs::Inputs;
use structured_benchmarks::{contender, race, types};
use structured_core::StructuredOutput;

/// The same types for rstructor, which has no constraints to check.
mod theirs {
    use super::{Deserialize, Serialize};

    macro_rules! derived {
        ($($item:item)*) => {$(#[derive(Serialize, Deserialize, rstructor::Instructor)] $item)*};
    }

    derived! {
        pub struct Ticket { title: String, priority: Priority, assignee_id: Option<i64>, confidence: f64 }
        pub struct Invoice {
            id: String, issued: String, due: Option<String>, customer: Customer, currency: Currency, payment: Payment,
            items: Vec<Item>, notes: Option<String>,
        }
        struct Customer { name: String, vat_id: Option<String>, address: Address }
        struct Address { street: String, city: String, country: String }
        struct Item { sku: String, description: String, quantity: i64, unit_price: f64, unit: Unit, discount: Option<f64> }
        #[serde(rename_all = "lowercase")]
        enum Priority { Low, Medium, High }
        #[serde(rename_all = "UPPERCASE")]
        enum Currency { Usd, Eur, Gbp }
        #[serde(rename_all = "lowercase")]
        enum Unit { Piece, Hour, Kg }
        #[serde(tag = "type", rename_all = "lowercase")]
        enum Payment { Card { last4: String }, Bank { iban: String }, Cash }
    }
}

/// Answers every request with one chat completion. Gives its base URL.
fn serve(content: &Value) -> String {
    let body = json!({
        "id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o",
        "choices": [{ "index": 0, "finish_reason": "stop", "message": { "role": "assistant", "content": content.to_string() } }],
        "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 },
    });
    let body = body.to_string();
    let response =
        format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (socket, response) in listener.incoming().flatten().zip(std::iter::repeat(response)) {
            std::thread::spawn(move || answer(&socket, &response));
        }
    });
    url
}

fn answer(mut socket: &TcpStream, response: &str) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut reader = BufReader::with_capacity(1 << 16, socket);
    loop {
        let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last()?;
        reader.read_exact(&mut vec![0; length]).ok()?;
        socket.write_all(response.as_bytes()).ok()?;
    }
}

#[derive(Deserialize)]
struct Completion {
    choices: [Choice; 1],
}

#[derive(Deserialize)]
struct Choice {
    message: Said,
}

#[derive(Deserialize)]
struct Said {
    content: String,
}

fn connect(url: &str) -> impl structured_core::Provider + use<> {
    structured_providers::Builder::new("openai-chat:gpt-4o").key("sk-benchmark").base_url(url).connect().unwrap()
}

/// The bare request carries a schema too, but one that is written out beforehand.
fn bare<T: StructuredOutput>(url: &str) -> impl AsyncFn() -> T + use<T> {
    let schema = T::contract().unwrap().lower(&structured_core::Dialect::OPENAI).unwrap().schema().clone();
    let format =
        json!({ "type": "json_schema", "json_schema": { "name": "Output", "schema": schema, "strict": true } });
    let messages = json!([{ "role": "user", "content": "Fill it in." }]);
    let body = json!({ "model": "gpt-4o", "messages": messages, "response_format": format }).to_string();
    let client = reqwest::Client::new();
    let endpoint = format!("{url}/chat/completions");
    async move || {
        let request = client.post(&endpoint).bearer_auth("sk-benchmark").header("content-type", "application/json");
        let bytes = request.body(body.clone()).send().await.unwrap().bytes().await.unwrap();
        let completion: Completion = serde_json::from_slice(&bytes).unwrap();
        serde_json::from_str(&completion.choices[0].message.content).unwrap()
    }
}

fn row<Ours: StructuredOutput + Send, Theirs: rstructor::Instructor + DeserializeOwned + Send + 'static>(
    name: &str,
    content: &Value,
) {
    let (url, runtime) = (serve(content), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let ours = connect(&url);
    let theirs = OpenAIClient::new("sk-benchmark").unwrap().base_url(&url).model("gpt-4o");
    let bare = bare::<Ours>(&url);
    let times = race(&mut [
        contender(|| runtime.block_on(bare())),
        contender(|| runtime.block_on(Ours::complete(&ours, "Fill it in.").into_future()).unwrap()),
        contender(|| runtime.block_on(theirs.materialize::<Theirs>("Fill it in.")).unwrap()),
    ]);
    let [bare, ours, theirs] = times[..] else { unreachable!() };
    println!("| {name} | {:.2} | {:.2} | {:.2} |", ours / bare, theirs / bare, (ours - bare) / (theirs - bare));
}

/// What 50 choices add to our overhead, when they are the same in each call and when they are new.
fn choices(content: &Value) {
    let (url, runtime) = (serve(content), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let provider = connect(&url);
    let bare = bare::<types::Ticket>(&url);
    let title = content["title"].as_str().unwrap();
    let titles = |first: u32| Vec::from_iter((first..first + 49).map(|id| format!("Title {id}")).chain([title.into()]));
    let sets = Vec::from_iter((0..1000).map(titles));
    let mut fresh = sets.iter().cycle();
    let call = || types::Ticket::complete(&provider, "Fill it in.");
    let times = race(&mut [
        contender(|| runtime.block_on(bare())),
        contender(|| runtime.block_on(call().into_future()).unwrap()),
        contender(|| runtime.block_on(call().choices("title", &sets[0]).into_future()).unwrap()),
        contender(|| runtime.block_on(call().choices("title", fresh.next().unwrap()).into_future()).unwrap()),
    ]);
    let [same, new] = [times[2], times[3]].map(|time| (time - times[0]) / (times[1] - times[0]));
    println!(
        "\nWith 50 choices, the overhead is {same:.2} times as much if they repeat, and {new:.2} if they are new."
    );
}

fn main() {
    println!("| A whole call | ours ÷ bare | rstructor ÷ bare | our overhead ÷ rstructor's |\n|---|--:|--:|--:|");
    let inputs = &mut Inputs::default();
    row::<types::Ticket, theirs::Ticket>("ticket", &inputs.ticket());
    row::<types::Invoice, theirs::Invoice>("invoice", &inputs.invoice(20));
    choices(&inputs.ticket());
}

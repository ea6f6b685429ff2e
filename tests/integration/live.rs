//! What prompts cost, counted by the tokenizer of the local llama.cpp server.

use std::io::{Read, Write};

use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Contract, Dialect, Mode};
use structured_tests::corpus;

fn tokens(text: &str) -> usize {
    let body = json!({ "content": text, "parse_special": true }).to_string();
    let mut socket = std::net::TcpStream::connect("127.0.0.1:11556").unwrap();
    write!(
        socket,
        "POST /tokenize HTTP/1.0\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    serde_json::from_str::<Value>(response.split_once("\r\n\r\n").unwrap().1).unwrap()["tokens"]
        .as_array()
        .unwrap()
        .len()
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS and the local servers"]
fn an_invoice_and_its_repairs_cost_few_tokens() {
    let workload = |name| std::fs::read_to_string(corpus::folder().join("../workloads").join(name)).unwrap();
    let contract = Contract::from_schema(serde_json::from_str(&workload("invoice.schema.json")).unwrap()).unwrap();
    let provider = Scripted::new(["invoice_3err.json", "invoice_3err.json", "invoice.json"].map(workload))
        .dialect(Dialect::OPENAI);
    contract.complete(&provider, "Extract the invoice.").mode(Mode::Json).blocking().unwrap();

    let messages = provider.requests().into_iter().flat_map(|request| request.messages);
    let (prompt, input) = (tokens(&contract.prompt()), messages.map(|message| tokens(&message.content)).sum::<usize>());
    println!("the contract as prompt text: {prompt} tokens; the input of three attempts: {input} tokens");
    assert!(prompt <= 380 && input <= 3600, "{}\n{:?}", contract.prompt(), provider.requests()[1].messages.last());
}

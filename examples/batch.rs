//! Many messages at once: a real model sorts each, and a failure costs only its own row.
//!
//! `cargo run --example batch`

use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Batch, Error, StructuredOutput};

/// What a customer's message is about.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Category {
    Billing,
    Technical,
    Other,
}

const MESSAGES: [(u32, &str); 3] =
    [(101, "I was charged twice."), (102, "The app crashes when I open it."), (103, "Where is your office?")];

async fn run() -> Result<(), Error> {
    let provider = structured_examples::model()?;
    let calls = MESSAGES.map(|(id, message)| (id, Category::complete(&provider, message).max_output_tokens(50)));
    let mut batch = Batch::new(calls).concurrency(2);
    while let Some((id, result)) = batch.next().await {
        match result {
            Ok(category) => println!("{id}: {category:?}"),
            Err(error) => println!("{id} failed: {error}"),
        }
    }
    println!("\n{}", batch.summary());
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    structured_examples::exit(run().await)
}

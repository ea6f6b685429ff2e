//! The main job: a real model turns a customer's message into a typed, checked ticket.
//!
//! `cargo run --example ticket -- "The app crashes when I open it."`
#![allow(dead_code, reason = "the fields are only printed")]

use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Error, StructuredOutput};

/// A support ticket drafted from a customer's message.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
struct Ticket {
    /// The problem in one short sentence.
    #[structured(trim, length(min = 1, max = 120))]
    summary: String,
    category: Category,
    /// Null when the customer names no amount.
    #[structured(required, range(max = 1_000_000))]
    amount_cents: Option<u32>,
}

#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Category {
    Billing,
    Technical,
    Other,
}

async fn run() -> Result<(), Error> {
    let message = std::env::args().nth(1).unwrap_or_else(|| "I was charged $5 twice.".into());
    let provider = structured_examples::model()?;
    let ticket = Ticket::complete(&provider, message).temperature(0.0).max_output_tokens(300).await?;
    println!("{ticket:#?}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    structured_examples::exit(run().await)
}

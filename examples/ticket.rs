//! The main job: a real model turns a customer's message into a typed, checked ticket.
//!
//! `cargo run --release --features local --example ticket -- "The app crashes when I open it."`

use std::process::ExitCode;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use structured_core::{Call, Error, Provider, StructuredOutput};

/// A support ticket drafted from a customer's message.
#[derive(Debug, Deserialize, Serialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ticket {
    #[structured(trim, length(min = 1, max = 120))]
    pub summary: String,
    /// billing: charges, refunds and invoices; technical: errors and crashes in the app;
    /// shipping: orders and parcels; account: login, password and profile
    pub category: Category,
    /// Null when the customer names no amount.
    #[structured(required, range(max = 1_000_000))]
    pub amount_cents: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Category {
    Billing,
    Technical,
    Shipping,
    Account,
}

/// A large model needs none of these. A very small one learns the job from them.
const EXAMPLES: [(&str, &str, Option<u32>, Category); 8] = [
    ("You took $12.50 for a plan I never ordered.", "Charged $12.50 for a plan", Some(1250), Category::Billing),
    ("Whenever I upload a photo, the page goes white.", "Page goes white on upload", None, Category::Technical),
    ("Where are my shoes? I ordered them ten days ago.", "Shoes not delivered", None, Category::Shipping),
    ("It won't let me sign in on my new laptop.", "Cannot sign in on a new laptop", None, Category::Account),
    ("I paid $8 three times for one ticket.", "Paid $8 three times", Some(800), Category::Billing),
    ("Could you update the name on my profile?", "Update the profile name", None, Category::Account),
    ("The calendar shows the wrong dates.", "Calendar shows wrong dates", None, Category::Technical),
    ("Could the driver bring it to my office instead?", "Deliver to the office", None, Category::Shipping),
];

pub(crate) fn draft<'a>(provider: &'a dyn Provider, message: &str) -> Call<'a, Ticket> {
    let mut call = Ticket::complete(provider, message).system("Turn the customer's message into a support ticket.");
    for (message, summary, amount_cents, category) in EXAMPLES {
        call = call.example(message, &Ticket { summary: summary.into(), category, amount_cents });
    }
    call
}

async fn run() -> Result<(), Error> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let message = if words.is_empty() { "I was charged $5 twice.".into() } else { words.join(" ") };
    let provider = structured_examples::model()?;
    // The first call to the embedded model includes its download.
    let ticket = draft(&provider, &message).timeout(Duration::from_secs(3600)).await?;
    println!("{ticket:#?}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    structured_examples::exit(run().await)
}

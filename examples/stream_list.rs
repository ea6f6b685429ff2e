//! A list that fills in live: each item is ticked off once it is whole and checked.
//!
//! `cargo run --example stream_list -- "Name three rivers."`

use std::io::Write;
use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Error, Event, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
struct Answer {
    #[structured(length(min = 3, max = 5))]
    items: Vec<Item>,
}

#[derive(Deserialize, StructuredOutput)]
struct Item {
    #[structured(length(min = 1, max = 60))]
    name: String,
    /// One short sentence.
    note: String,
}

/// Returns to the start of the line and erases it.
const REDRAW: &str = "\r\x1b[K";

/// The model's text, with nothing in it that a terminal would act on.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).collect()
}

async fn run() -> Result<(), Error> {
    let request = std::env::args().nth(1).unwrap_or_else(|| "List three things to pack for a hike.".into());
    let provider = structured_examples::model()?;
    let call = Answer::complete(&provider, request).enforce_upper_bounds(true).max_output_tokens(1000);
    let mut stream = call.stream().items::<Item>(&["items"]);
    while let Some(event) = stream.next().await {
        match event {
            Event::Progress(partial) => {
                let snapshot = partial.snapshot();
                if let Some(item) = snapshot.as_ref().and_then(|answer| answer.items.as_ref()?.last()) {
                    let line =
                        format!("{}: {}", item.name.as_deref().unwrap_or(""), item.note.as_deref().unwrap_or(""));
                    print!("{REDRAW}… {:.76}", printable(&line));
                }
            }
            Event::Item { value, .. } => println!("{REDRAW}✓ {}: {}", printable(&value.name), printable(&value.note)),
            Event::Restart => println!("{REDRAW}(that attempt failed, so the list starts again)"),
            Event::End(result) => println!("{REDRAW}{} items, all checked", result?.items.len()),
        }
        let _ = std::io::stdout().flush();
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    structured_examples::exit(run().await)
}

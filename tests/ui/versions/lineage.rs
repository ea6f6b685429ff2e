use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2)]
struct Second;

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2, previous = Second)]
struct NotRaised;

impl From<Second> for NotRaised {
    fn from(_: Second) -> Self {
        Self
    }
}

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 0)]
struct Zero;

#[derive(Deserialize, StructuredOutput)]
#[structured(previous = Second)]
struct NoVersion;

fn main() {}

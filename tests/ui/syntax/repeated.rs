use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    #[structured(length(max = 5, max = 6))]
    #[structured(length(min = 1))]
    text: String,
}

fn main() {}

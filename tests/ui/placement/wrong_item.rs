use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(required)]
struct Note {
    #[structured(open, context = u8)]
    text: String,
    #[serde(flatten)]
    #[structured(required)]
    rest: std::collections::BTreeMap<String, u8>,
}

#[derive(Deserialize, StructuredOutput)]
enum Choice {
    #[structured(length(max = 5))]
    Text(String),
}

fn main() {}

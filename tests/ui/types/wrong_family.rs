use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Id(u32);

#[derive(Deserialize, StructuredOutput)]
struct Note {
    #[structured(length(max = 5))]
    a: Option<Id>,
    #[structured(range(max = 5), unique, each(trim))]
    b: String,
    #[structured(pattern = "a", each(multiple_of = 2))]
    c: Vec<String>,
    #[structured(required)]
    d: structured_core::Patch<u8>,
    #[structured(grounded)]
    e: bool,
}

fn main() {}

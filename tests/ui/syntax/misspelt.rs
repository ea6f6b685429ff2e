use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    #[structured(lenght(max = 5), trim = true)]
    a: String,
    #[structured(length = 5, pattern("a"), schemes())]
    b: String,
    #[structured(length(maximum = 5, min), each(required))]
    c: Vec<String>,
    #[structured(rule = "check", as = "String", length(max = 5) trim)]
    d: String,
}

// The stub keeps this from failing too.
fn uses_it() {
    let _ = Note::from_json("{}");
}

fn main() {}

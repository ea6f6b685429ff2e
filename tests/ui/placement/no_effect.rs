use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Skipped {
    #[serde(skip)]
    #[structured(trim)]
    cache: String,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(from = "String")]
struct Converted(#[structured(trim)] String);

impl From<String> for Converted {
    fn from(text: String) -> Self {
        Self(text)
    }
}

#[derive(Deserialize, StructuredOutput)]
struct Foreign {
    #[structured(opaque, as = String, length(max = 5))]
    text: String,
}

fn main() {}

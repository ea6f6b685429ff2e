use serde::Deserialize;
use structured_core::StructuredOutput;

struct Order;

#[derive(Deserialize, StructuredOutput)]
#[structured(context = Order)]
struct Line {
    count: u8,
}

#[derive(Deserialize, StructuredOutput)]
struct Refund {
    line: Line,
}

fn without_it() {
    let _ = Line::from_json("{}");
}

fn main() {}

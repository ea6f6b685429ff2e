//! A draft inside a model's reasoning is never the answer.

use serde::Deserialize;
use structured_core::testing::Scripted;
use structured_core::{Error, ErrorKind, Event, StructuredOutput};

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
struct N {
    n: u8,
    note: Option<String>,
}

/// The number, and how often the stream restarted.
fn streamed(provider: &Scripted, attempts: u32) -> (Result<u8, Error>, usize) {
    let (mut stream, mut restarts) = (N::complete(provider, "x").max_attempts(attempts).stream(), 0);
    loop {
        match futures_lite::future::block_on(stream.next()).unwrap() {
            Event::Restart => restarts += 1,
            Event::End(result) => return (result.map(|value| value.n), restarts),
            _ => {}
        }
    }
}

/// The number from one request, which must be the same whole, streamed and without a call.
fn answer(reply: &str) -> Result<u8, ErrorKind> {
    let whole = N::complete(&Scripted::new([reply]), "x").max_attempts(1).blocking().map(|value| value.n);
    let others = [1, 7, 1000].map(|size| streamed(&Scripted::new([reply]).chunk_bytes(size), 1).0);
    let whole = whole.map_err(|error| error.kind());
    for other in others.into_iter().chain([N::from_reply(reply).map(|value| value.n)]) {
        assert_eq!(other.map_err(|error| error.kind()), whole, "{reply}");
    }
    whole
}

const DELIMITERS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<|channel>thought\n", "<channel|>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("Here is my thought process:", "Here is my response:"),
    ("<thought>", "</thought>"),
];

#[test]
fn only_what_follows_the_reasoning_counts_whether_or_not_the_template_opened_it() {
    for (open, close) in DELIMITERS {
        for open in [open, ""] {
            assert_eq!(answer(&format!(r#"{open}Guess {{"n":1}}.{close}I cannot tell."#)), Err(ErrorKind::Invalid));
            for draft in [r#"Maybe {"n":1}? No."#, r#"Shape is {"n": ...}."#, r#"So {"n":"x"} or {"n":1"#] {
                assert_eq!(answer(&format!(r#"{open}{draft}{close}{{"n":2}}"#)), Ok(2), "{open}{draft}{close}");
            }
        }
    }
}

#[test]
fn reasoning_that_never_ends_has_no_answer() {
    for (open, _) in DELIMITERS.iter().filter(|(open, _)| *open != "analysis") {
        assert_eq!(answer(&format!(r#"{open}It is {{"n":1}}"#)), Err(ErrorKind::Invalid), "{open}");
    }
}

#[test]
fn a_delimiter_inside_a_string_is_only_text() {
    for (open, close) in DELIMITERS {
        let json = serde_json::json!({ "n": 2, "note": format!("{close} {{\"n\":1}} {open}") });
        assert_eq!(answer(&json.to_string()), Ok(2));
        assert_eq!(answer(&format!("Hm.{close}{json}")), Ok(2));
    }
}

#[test]
fn a_stream_that_has_shown_a_draft_restarts_and_one_that_aborted_on_it_repairs() {
    let shown = Scripted::new([r#"{"n":1} No.</think>{"n":2}"#]).chunk_bytes(1);
    let (n, restarts) = streamed(&shown, 1);
    assert_eq!((n.unwrap(), restarts), (2, 1));

    let aborted = Scripted::new([r#"{"n":"x"} No.</think>{"n":1}"#, r#"{"n":2}"#]).chunk_bytes(1);
    assert_eq!(streamed(&aborted, 2).0.unwrap(), 2);
}

//! A check that fails is not a check that says no.

use std::error::Error as _;
use std::io;

use serde_json::json;
use structured_core::testing::Scripted;
use structured_core::{ErrorKind, StructuredOutput, Violation};

use crate::issues;

async fn exists(id: u8) -> io::Result<bool> {
    if id == 0 { Err(io::Error::other("db.internal is down")) } else { Ok(id == 1) }
}

#[test]
fn an_outage_is_not_repaired_hidden_by_a_fallback_or_shown() {
    let provider = Scripted::new(["0", "1"]);
    let error = u8::complete(&provider, "Which?").check(|id| exists(*id)).fallback(9).blocking().unwrap_err();
    assert_eq!((error.kind(), provider.requests().len()), (ErrorKind::Check, 1));
    assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().to_string(), "db.internal is down");
    let shown = format!("{error} {error:?} {} {} {}", error.explain(), json!(error), json!(error.report()));
    assert!(!shown.contains("internal") && error.report().attempts()[0].raw == "0", "{shown}");
}

#[test]
fn a_result_can_still_say_yes_or_no() {
    let ask = |reply| issues(u8::complete(&Scripted::new([reply]), "Which?").check(|id| exists(*id)).blocking());
    assert_eq!((ask("1"), ask("2")), (vec![], vec!["rejected $".into()]));
    let provider = Scripted::new(["1", "1"]);
    let call = u8::complete(&provider, "x").check(|_| Ok::<_, String>(Err(Violation::new("taken", "it is taken"))));
    assert_eq!(issues(call.blocking()), ["taken $"]);
    assert_eq!(issues(u8::complete(&provider, "x").check(|_| Err(Violation::new("no", "no"))).blocking()), ["no $"]);
}

#[test]
fn an_authorization_that_fails_shows_nothing_of_the_value() {
    let provider = Scripted::new(["secret", "0"]);
    let error = u8::complete(&provider, "Which?").authorize(exists(0)).blocking().unwrap_err();
    assert_eq!((error.kind(), provider.requests().len()), (ErrorKind::Check, 0));
    let error = u8::complete(&provider, "Which?").authorize_value(|id| exists(*id)).blocking().unwrap_err();
    let texts = Vec::from_iter(error.report().attempts().iter().map(|attempt| &*attempt.raw));
    assert_eq!((error.kind(), texts), (ErrorKind::Check, vec!["", ""]));
}

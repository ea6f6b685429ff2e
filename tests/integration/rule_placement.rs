//! A rule runs wherever its type is, or the outer type is refused.
//!
//! Each type here has one rule and no other, so that nothing else can be the reason why it runs.
#![allow(dead_code)]

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use structured_core::{ErrorKind, Patch, StructuredOutput};

use crate::issues;

macro_rules! derived {
    ($($item:item)*) => {$(#[derive(Clone, Debug, Deserialize, StructuredOutput)] $item)*};
}

fn never<T>(_: &T) -> bool {
    false
}

derived! {
    #[structured(rule = never::<Line>)]
    struct Line { n: u8 }
    #[serde(tag = "method")]
    #[structured(rule = never::<Payment>)]
    enum Payment { Card { n: u8 }, Cash }
    #[structured(rule = never::<Size>)]
    enum Size { Small }
    struct Name { #[structured(trim)] name: String }
}

#[track_caller]
fn assert_runs<T: StructuredOutput>(json: &str) {
    let found = issues(T::from_json(json));
    assert!(found.len() == 1 && found[0].starts_with("rejected "), "{found:?}");
}

#[track_caller]
fn assert_refused<T: StructuredOutput>(words: &str) {
    let error = T::contract().unwrap_err();
    assert!(error.kind() == ErrorKind::Contract && error.to_string().contains(words), "{error}");
}

#[test]
fn in_each_kind_of_enum() {
    derived! {
        #[serde(tag = "action")]
        enum Internal { Pay(Payment), Skip }
        #[serde(tag = "action")]
        enum OfStruct { Add(Line), Skip }
        #[serde(tag = "t", content = "c")]
        enum Adjacent { Pay(Payment) }
        enum External { Pay(Payment) }
        #[serde(untagged)]
        enum Untagged { Pay(Payment), Skip(bool) }
    }
    assert_runs::<Internal>(r#"{"action":"Pay","method":"Cash"}"#);
    assert_runs::<OfStruct>(r#"{"action":"Add","n":1}"#);
    assert_runs::<Adjacent>(r#"{"t":"Pay","c":{"method":"Cash"}}"#);
    assert_runs::<External>(r#"{"Pay":{"method":"Cash"}}"#);
    assert_runs::<Untagged>(r#"{"method":"Cash"}"#);
}

#[test]
fn flattened_wrapped_or_in_a_collection() {
    derived! {
        struct FlatEnum { #[serde(flatten)] payment: Payment }
        struct FlatStruct { #[serde(flatten)] line: Box<Line> }
        struct FlatMap { #[serde(flatten)] lines: BTreeMap<String, Line> }
        #[serde(transparent)]
        struct Transparent { line: Line }
        struct Patched { size: Patch<Size> }
    }
    assert_runs::<FlatEnum>(r#"{"method":"Cash"}"#);
    assert_runs::<FlatStruct>(r#"{"n":1}"#);
    assert_runs::<FlatMap>(r#"{"a":{"n":1}}"#);
    assert_runs::<Transparent>(r#"{"n":1}"#);
    assert_runs::<Patched>(r#"{"size":"Small"}"#);
    assert_runs::<(u8, [Option<Size>; 1])>(r#"[1,["Small"]]"#);
    assert_runs::<IndexMap<String, Line>>(r#"{"a":{"n":1}}"#);
}

#[test]
fn behind_as_it_runs_or_the_type_is_refused() {
    fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        Line::deserialize(deserializer).map(|line| line.n)
    }
    derived! {
        struct Kept { #[structured(as = BTreeMap<String, Line>)] lines: IndexMap<String, Line> }
        struct Lost { #[serde(deserialize_with = "count")] #[structured(as = Line)] n: u8 }
        #[serde(from = "Line")]
        struct Count(u8);
    }
    impl From<Line> for Count {
        fn from(line: Line) -> Self {
            Self(line.n)
        }
    }
    assert_runs::<Kept>(r#"{"lines":{"a":{"n":1}}}"#);
    assert_refused::<Lost>("cannot run");
    assert_refused::<Count>("cannot run");
}

#[test]
fn behind_opaque_the_type_is_refused() {
    derived! {
        struct Ruled { #[structured(opaque)] lines: IndexMap<String, Line> }
        struct Trimmed { #[structured(opaque)] names: Vec<Name> }
    }
    assert_refused::<Ruled>("opaque");
    assert_refused::<Trimmed>("opaque");
}

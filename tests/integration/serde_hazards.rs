//! Where serde would lose or misread what the contract accepts, the reply is an issue or the type is refused.
#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use structured_core::{Dialect, StructuredOutput};
use structured_tests::types::{Internal, Level};

use crate::{NONE, issues};

macro_rules! derived {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, StructuredOutput)] $item)*};
}

fn assert_refused<T: StructuredOutput>(why: &str) {
    let error = T::contract().expect_err(std::any::type_name::<T>()).to_string();
    assert!(error.contains(why), "{error}");
}

#[test]
fn entries_that_differ_only_in_spelling_are_not_merged() {
    assert_eq!(issues(HashMap::<Ipv6Addr, u8>::from_json(r#"{"::1":1,"0::1":2}"#)), ["duplicate_field $"]);
    assert_eq!(
        issues(Vec::<HashSet<Ipv6Addr>>::from_json(r#"[["::1","::2"],["::1","0::1"]]"#)),
        ["duplicate_item [1]"]
    );
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, StructuredOutput)]
    struct Key {
        a: u8,
        b: Option<u8>,
    }
    assert_eq!(issues(BTreeSet::<Key>::from_json(r#"[{"a":1.0},{"a":1,"b":null}]"#)), ["duplicate_item $"]);
}

#[test]
fn a_flattened_optional_enum_with_an_issue_is_not_taken_for_absent() {
    derived! {
        #[structured(open)]
        struct Holder { #[serde(flatten)] shape: Option<Internal> }
    }
    assert!(Holder::from_json(r#"{"other":1}"#).unwrap().shape.is_none());
    assert!(Holder::from_json(r#"{"kind":"circle","radius":"x"}"#).is_err());
}

#[test]
fn what_serde_cannot_buffer_or_would_mix_up_is_refused() {
    derived! {
        #[serde(tag = "t")]
        enum Numbered { A { m: BTreeMap<u32, u8> } }
        struct Wide { #[structured(range(max = 5))] n: u128 }
        struct Flat { #[serde(flatten)] wide: Option<Wide> }
        struct TwoMaps { #[serde(flatten)] a: BTreeMap<String, u8>, #[serde(flatten)] b: BTreeMap<String, u8> }
        struct BesideEnum { #[serde(flatten)] a: Internal, #[serde(flatten)] b: BTreeMap<String, u8> }
        struct Fine { #[serde(flatten)] a: Internal, #[serde(flatten)] b: BTreeMap<String, Value> }
        struct Plain { b: Option<u8> }
        struct Aliased { #[serde(alias = "b")] a: Option<u8>, #[serde(flatten)] plain: Plain }
    }
    assert_refused::<Numbered>("use 64 bits or string keys");
    assert_refused::<Flat>("use 64 bits or string keys");
    assert_refused::<TwoMaps>("a flattened map must be the last");
    assert_refused::<BesideEnum>("a flattened map must be the last");
    assert_refused::<Aliased>("two fields have the JSON name or alias");
    assert_eq!(issues(Fine::from_json(r#"{"kind":"empty","other":1}"#)), NONE);
}

#[test]
fn every_way_that_serde_stretches_an_untagged_variant_is_known() {
    macro_rules! untagged {
        ($($item:item)*) => {derived! {$(#[serde(untagged)] $item)*}};
    }
    derived! {
        #[serde(tag = "t")]
        enum CatchAll { A, #[serde(other)] Unknown }
    }
    untagged! {
        enum Alias { A { #[serde(alias = "b")] a: u8 }, B { b: u8, why: String } }
        enum Other { A(CatchAll), B { t: Level, why: String } }
        enum Narrowed { A(#[structured(range(max = 255))] u32), B(u64) }
        enum FromArray { A(Internal), B(Vec<String>) }
        enum ByIndex { A(Internal), B { kind: u8, why: String } }
        enum UnitMap { A(Level), B(BTreeMap<String, Option<u8>>) }
        enum Slow { Add { left: Box<Slow>, add: u8 }, Times { left: Box<Slow>, times: u8 }, Number(u8) }
        enum Address { Four(Ipv4Addr), Six(Ipv6Addr), Letter(char), Name(String) }
    }
    let why = "serde could read a `B`";
    [assert_refused::<Alias>, assert_refused::<Other>, assert_refused::<Narrowed>].iter().for_each(|check| check(why));
    [assert_refused::<FromArray>, assert_refused::<ByIndex>, assert_refused::<UnitMap>]
        .iter()
        .for_each(|check| check(why));
    assert_refused::<Slow>("exponential time");
    assert!(matches!(Address::from_json(r#""::1""#), Ok(Address::Six(_))));
}

#[test]
fn the_double_option_idiom_keeps_absent_apart_from_null_on_the_wire() {
    fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<u8>>, D::Error> {
        Option::deserialize(deserializer).map(Some)
    }
    derived! {
        struct Update { #[serde(default, deserialize_with = "present")] #[structured(as = Option<u8>)] a: Option<Option<u8>> }
    }
    let wire = Update::contract().unwrap().lower(&Dialect::OPENAI).unwrap();
    assert_eq!(wire.encode(&json!({})).unwrap(), json!({ "a": { "action": "keep" } }));
}

#[test]
fn a_deserializer_that_wants_other_json_than_the_derive_describes_is_refused() {
    #[derive(Debug, serde_repr::Deserialize_repr, StructuredOutput)]
    #[repr(u8)]
    enum Code {
        One = 1,
    }
    #[derive(Debug, StructuredOutput)]
    struct Point {
        x: u8,
    }
    impl<'de> Deserialize<'de> for Point {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?.parse().map(|x| Self { x }).map_err(serde::de::Error::custom)
        }
    }
    derived! { struct Mended { #[structured(as = u8)] code: Code, #[structured(as = String)] at: Point } }
    assert_refused::<Vec<Code>>("as = ");
    assert_refused::<Point>("as = ");
    assert_eq!(issues(Mended::from_json(r#"{"code":1,"at":"2"}"#)), NONE);
}

#[test]
fn an_f32_is_not_rounded_onto_an_exclusive_bound() {
    derived! { struct Share(#[structured(range(exclusive_min = 0, exclusive_max = 1))] f32); }
    assert_eq!(issues(Vec::<Share>::from_json("[1e-60,0.5,0.99999999]")), ["out_of_range [0]", "out_of_range [2]"]);
}

#[test]
fn ordinary_names_and_generics_do_not_trip_the_derive() {
    trait Sheet {
        type Cell;
    }
    fn builder() -> u8 {
        1
    }
    macro_rules! limited {
        ($max:expr) => {
            derived! { struct Limited(#[structured(range(max = $max))] u64); }
        };
    }
    limited!(10_000_000_000);
    derived! {
        enum Status { Draft, Published }
        /**
         * A block comment.
         */
        struct Post { status: Status, #[serde(default = "builder")] n: u8 }
        struct Index<K: Ord> { keys: BTreeMap<K, u8> }
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Row<S: Sheet> {
        cell: S::Cell,
    }
    impl Sheet for () {
        type Cell = Limited;
    }
    assert_eq!(Post::schema()["description"], "A block comment.");
    assert_eq!(issues(Row::<()>::from_json(r#"{"cell":10000000001}"#)), ["out_of_range cell"]);
    assert_eq!(issues(Index::<Level>::from_json(r#"{"keys":{"low":1}}"#)), NONE);
}

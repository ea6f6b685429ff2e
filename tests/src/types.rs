//! Derived types of every shape, each with valid values.
#![allow(missing_docs)]

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::{Contract, Error, Patch, StructuredOutput};

macro_rules! derived {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
        $item
    )*};
}

/// How urgent it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// It can wait.
    Low,
    High,
}

derived! {
    /// A support ticket.
    #[serde(rename_all = "camelCase")]
    pub struct Ticket {
        #[structured(trim, length(min = 1, max = 12))]
        pub summary: String,
        /// As the customer sees it.
        pub level: Level,
        #[structured(required, range(max = 1000))]
        pub amount_cents: Option<u32>,
        pub chip: Option<Level>,
        #[serde(default)]
        pub tries: u8,
    }

    pub struct Scalars {
        pub flag: bool,
        pub small: i8,
        pub large: u64,
        pub signed: i64,
        pub single: f32,
        #[structured(range(exclusive_min = 0, max = 1))]
        pub share: f64,
        #[structured(multiple_of = 0.25)]
        pub quarters: f64,
        pub letter: char,
        #[structured(pattern = r"^[A-Z]{3}-\d{4}$")]
        pub sku: String,
        #[structured(format = "date")]
        pub day: String,
        pub nothing: (),
        pub anything: Value,
    }

    pub struct Name(#[structured(length(min = 1, max = 6))] pub String);

    pub struct Collections {
        #[structured(length(min = 1, max = 3), each(range(max = 9)))]
        pub digits: Vec<u8>,
        pub set: BTreeSet<String>,
        pub pair: (Name, Option<i32>),
        pub three: [bool; 3],
        #[structured(length(max = 2))]
        pub bins: BTreeMap<String, u32>,
        pub by_level: BTreeMap<Level, Vec<Name>>,
        pub by_number: BTreeMap<u64, Option<bool>>,
        #[structured(length(max = 3))]
        pub short_name: Name,
    }

    pub struct Size {
        pub width: u8,
        pub height: u8,
        pub label: Option<String>,
    }

    pub enum External {
        Nothing,
        Count(u8),
        Pair(u8, String),
        Sized { size: Size },
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Internal {
        /// No shape at all.
        Empty,
        Circle {
            #[structured(range(min = 1))]
            radius: u8,
        },
        Boxed(Size),
    }

    #[serde(tag = "t", content = "c")]
    pub enum Adjacent {
        Off,
        Levels(Vec<Level>),
        Table(BTreeMap<String, bool>),
    }

    #[serde(untagged)]
    pub enum Untagged {
        Flag(bool),
        Whole(i64),
        Fraction(f64),
        Level(Level),
        Text(String),
        Reasoned { n: u8, why: String },
        Bare { n: u8 },
        List(Vec<Untagged>),
    }

    pub struct Flat {
        pub id: u8,
        #[serde(flatten)]
        pub size: Option<Size>,
        #[serde(flatten)]
        pub rest: BTreeMap<String, u8>,
    }

    pub struct FlatEnum {
        pub id: u8,
        #[serde(flatten)]
        pub shape: Internal,
    }

    pub struct Dir {
        pub name: String,
        pub kids: Vec<Dir>,
    }

    pub struct Page<T> {
        pub items: Vec<T>,
        pub next: Option<Box<Page<T>>>,
    }

    pub struct Update {
        #[serde(skip_serializing_if = "Patch::is_keep")]
        #[structured(length(max = 6))]
        pub nickname: Patch<String>,
        #[serde(skip_serializing_if = "Patch::is_keep")]
        pub size: Patch<Size>,
    }

    #[structured(open)]
    pub struct Open {
        pub n: u8,
    }
}

/// A derived type behind plain functions, so that one test can go over them all.
pub struct Sample {
    pub contract: &'static Contract,
    /// `from_json`, with the value serialised again.
    pub from_json: fn(&str) -> Result<Value, Error>,
    pub values: Vec<Value>,
}

fn sample<T: StructuredOutput + Serialize>(values: Value) -> Sample {
    let from_json = |text: &str| T::from_json(text).map(|value| json!(value));
    Sample { contract: T::contract().unwrap(), from_json, values: serde_json::from_value(values).unwrap() }
}

pub fn samples() -> Vec<Sample> {
    let size = json!({ "width": 1, "height": 2, "label": "茶" });
    vec![
        sample::<Ticket>(json!([
            { "summary": "No refund", "level": "low", "amountCents": 500, "chip": "high", "tries": 2 },
            { "summary": "😀😀😀", "level": "high", "amountCents": null },
        ])),
        sample::<Scalars>(json!([{
            "flag": true, "small": -128, "large": u64::MAX, "signed": i64::MIN, "single": 0.5, "share": 1.0, "quarters": 2.75,
            "letter": "é", "sku": "ABC-1234", "day": "2028-02-29", "nothing": null, "anything": { "a": [1, "b\n", null] },
        }])),
        sample::<Collections>(json!([{
            "digits": [1, 9], "set": ["a", "b"], "pair": ["ab", null], "three": [true, false, true], "bins": { "a\"": 1, "key": 2 },
            "by_level": { "low": ["a"] }, "by_number": { "0": true, "12": null }, "short_name": "abc",
        }])),
        sample::<Vec<External>>(
            json!([["Nothing", { "Count": 3 }, { "Pair": [1, "a"] }, { "Sized": { "size": size } }], []]),
        ),
        sample::<Internal>(
            json!([{ "kind": "empty" }, { "kind": "circle", "radius": 2 }, { "width": 1, "height": 2, "kind": "boxed" }]),
        ),
        sample::<Vec<Adjacent>>(
            json!([[{ "t": "Off" }, { "t": "Levels", "c": ["low"] }, { "c": { "a": true }, "t": "Table" }]]),
        ),
        sample::<Untagged>(
            json!([[true, 1, 0.5, "low", "other", { "n": 1, "why": "x" }, { "n": 2 }, [[]]], { "n": 3 }, "text"]),
        ),
        sample::<Flat>(json!([{ "id": 1 }, { "id": 1, "width": 2, "height": 3, "other": 4 }])),
        sample::<FlatEnum>(json!([{ "id": 1, "kind": "circle", "radius": 2 }, { "kind": "empty", "id": 2 }])),
        sample::<Dir>(json!([{ "name": "a", "kids": [{ "name": "b", "kids": [{ "name": "c", "kids": [] }] }] }])),
        sample::<Page<Level>>(json!([{ "items": ["low"], "next": { "items": [], "next": null } }])),
        sample::<Update>(json!([{}, { "nickname": null, "size": size }, { "nickname": "ab", "size": null }])),
        sample::<Open>(json!([{ "n": 1 }])),
        sample::<BTreeMap<String, (u8, Value)>>(json!([{ "a": [1, { "b": null }], "": [2, "text"] }])),
    ]
}

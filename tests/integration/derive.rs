//! Every kind of type and attribute, and the places where serde alone is too lenient or too strict.
#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::{ErrorKind, Patch, StructuredOutput};
use structured_tests::types::{Collections, External, Flat, Internal, Level, Open, Page, Size, Ticket, Untagged};

use crate::{NONE, issues};

macro_rules! derived {
    ($($item:item)*) => {$(#[derive(Debug, PartialEq, Deserialize, StructuredOutput)] $item)*};
}

fn refusal<T: StructuredOutput>() -> String {
    let error = T::contract().unwrap_err();
    assert_eq!((error.kind(), &T::schema()["not"]), (ErrorKind::Contract, &json!({})));
    assert_eq!(T::from_json("{}").err().map(|error| error.kind()), Some(ErrorKind::Contract));
    error.to_string()
}

#[test]
fn the_schema_has_descriptions_constraints_and_declaration_order() {
    let level =
        json!({ "description": "How urgent it is.\nlow: It can wait.", "type": "string", "enum": ["low", "high"] });
    let expected = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$comment": "contract version 1, fingerprint c5c35c66fba5fff9",
        "title": "Ticket",
        "description": "A support ticket.",
        "type": "object",
        "properties": {
            "summary": { "type": "string", "minLength": 1, "maxLength": 12 },
            "level": { "description": "As the customer sees it.", "$ref": "#/$defs/Level" },
            "amountCents": { "type": ["integer", "null"], "minimum": 0, "maximum": 1000 },
            "chip": { "anyOf": [{ "$ref": "#/$defs/Level" }, { "type": "null" }], "default": null },
            "tries": { "type": "integer", "minimum": 0, "maximum": 255, "default": 0 },
        },
        "required": ["summary", "level", "amountCents"],
        "additionalProperties": false,
        "$defs": { "Level": level },
    });
    assert_eq!(Ticket::schema().to_string(), expected.to_string());
}

#[test]
fn the_prompt_form_is_compact() {
    let expected = "// A support ticket.
{
 summary: string // 1 to 12 characters
 level: \"low\"|\"high\" // As the customer sees it. How urgent it is. low: It can wait.
 amountCents: integer|null // 0 to 1000
 chip?: \"low\"|\"high\"|null // How urgent it is. low: It can wait.
 tries?: integer // 0 to 255
}";
    assert_eq!(Ticket::contract().unwrap().prompt(), expected);
}

#[test]
fn one_pass_gives_every_issue_with_what_was_expected() {
    let error = Ticket::from_json(r#"{"summary":" ","level":"urgent","amountCents":"500","tries":256,"ownerId":1}"#)
        .unwrap_err();
    let expected = [
        "summary: expected 1 to 12 characters, found 0",
        r#"level: expected one of "low", "high""#,
        "amountCents: expected an integer or null, found a string",
        "tries: expected 0 to 255",
        "ownerId: this field is not allowed; expected only summary, level, amountCents, chip, tries",
    ];
    assert_eq!(error.issues().iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    assert_eq!(error.offsets(), [11, 23, 46, 60, 64].map(Some));

    let error = Page::<Size>::from_json(r#"{"items":[{"width":1}]}"#).unwrap_err();
    let issue = json!({ "stage": "schema", "code": "required", "path": ["items", 0, "height"], "message": "this field is required; expected an integer" });
    assert_eq!(json!(error.issues()), json!([issue]));
}

#[test]
fn shapes_that_serde_would_take_are_the_wrong_type() {
    assert_eq!(issues(Size::from_json("[1,2]")), ["invalid_type $"]);
    assert_eq!(issues(Internal::from_json(r#"["circle",2]"#)), ["invalid_type $"]);
    assert_eq!(issues(Level::from_json(r#"{"low":null}"#)), ["invalid_type $"]);
}

#[test]
fn nothing_repeats() {
    assert_eq!(issues(Open::from_json(r#"{"n":1,"n":2}"#)), ["duplicate_field n"]);
    assert_eq!(issues(HashMap::<String, u8>::from_json(r#"{"a":1,"\u0061":2}"#)), ["duplicate_field a"]);
    assert_eq!(issues(BTreeSet::<u8>::from_json("[1,1.0]")), ["duplicate_item [1]"]);
    assert_eq!(issues(BTreeMap::<u8, u8>::from_json(r#"{"1":1,"01":2}"#)), ["invalid_key 01"]);
    derived! { struct Tags(#[structured(unique, each(trim))] Vec<String>); }
    assert_eq!(issues(Tags::from_json(r#"["a"," a"]"#)), ["duplicate_item [1]"]);
}

#[test]
fn numbers_are_exact() {
    assert_eq!(
        issues(<(f32, u32, f64, Value)>::from_json("[1e39,4294967296,1e400,-1e400]")),
        [0, 1, 2, 3].map(|at| format!("out_of_range [{at}]"))
    );
    assert_eq!(Vec::<i64>::from_json("[1.0,1e2,-0,9007199254740993.0]").unwrap(), [1, 100, 0, 9_007_199_254_740_993]);
    assert_eq!(
        issues(Vec::<u16>::from_json(r#"[12.7,"500",1.0000000000000000001,1e-400]"#)),
        [0, 1, 2, 3].map(|at| format!("invalid_type [{at}]"))
    );
    assert_eq!(u64::from_json("18446744073709551615").unwrap(), u64::MAX);
    assert_eq!(issues(i64::from_json("18446744073709551615")), ["out_of_range $"]);
    assert_eq!(issues(u128::from_json("18446744073709551616")), ["out_of_range $"]);
    assert_eq!(f64::from_json("18446744073709551616").unwrap(), 2_f64.powi(64));
    assert_eq!(Internal::from_json(r#"{"radius":2.0,"kind":"circle"}"#).unwrap(), Internal::Circle { radius: 2 });
}

#[test]
fn a_tagged_union_reports_only_its_chosen_branch() {
    assert_eq!(issues(Internal::from_json(r#"{"radius":0,"kind":"circle"}"#)), ["out_of_range radius"]);
    assert_eq!(issues(Internal::from_json(r#"{"kind":"empty","radius":1}"#)), ["unknown_field radius"]);
    assert_eq!(issues(Internal::from_json(r#"{"kind":"square"}"#)), ["invalid_enum kind"]);
    assert_eq!(issues(Internal::from_json(r#"{"radius":1}"#)), ["required kind"]);
    assert_eq!(issues(External::from_json(r#"{"Pair":[1,2]}"#)), ["invalid_type Pair[1]"]);
    derived! {
        #[serde(tag = "t", rename_all = "snake_case")]
        enum Door { HalfOpen }
    }
    assert_eq!(Door::from_json(r#"{"t":"half_open"}"#).unwrap(), Door::HalfOpen);
    assert_eq!(issues(Door::from_json(r#"{"t":"half_open","x":1}"#)), ["unknown_field x"]);
}

#[test]
fn a_flattened_option_is_all_or_nothing() {
    assert_eq!(Flat::from_json(r#"{"id":1}"#).unwrap().size, None);
    assert_eq!(issues(Flat::from_json(r#"{"id":1,"width":"2","height":3}"#)), ["invalid_type width"]);
    assert_eq!(issues(Flat::from_json(r#"{"id":1,"label":"a"}"#)), ["required width", "required height"]);

    derived! {
        #[serde(try_from = "u16")]
        struct Byte(u8);
        struct Inner { byte: Byte }
        struct Outer { #[serde(flatten)] inner: Option<Inner> }
    }
    impl TryFrom<u16> for Byte {
        type Error = std::num::TryFromIntError;
        fn try_from(n: u16) -> Result<Self, Self::Error> {
            n.try_into().map(Self)
        }
    }
    assert!(refusal::<Outer>().contains("a failed conversion inside the flattened `Option`"));
}

#[test]
fn an_untagged_enum_that_serde_would_misread_is_refused() {
    derived! {
        #[serde(untagged)]
        enum Lossy { A { n: u8 }, B { n: u8, why: String } }
        #[serde(untagged)]
        enum Sized { Small { #[structured(range(max = 5))] n: u8 }, Big { n: u8 } }
        #[serde(untagged)]
        enum Short { Code(#[structured(length(max = 3))] String), Text(String) }
        #[serde(untagged)]
        enum Positional { Size(Size), Pair(u8, u8, String) }
    }
    assert!(
        refusal::<Lossy>()
            .contains("could read a `B` of the untagged enum `Lossy` as the earlier `A`; add #[serde(tag")
    );
    [refusal::<Vec<Sized>>(), refusal::<Short>(), refusal::<Positional>()]
        .iter()
        .for_each(|why| assert!(why.contains("untagged")));

    let values = Vec::<Untagged>::from_json(r#"[1,1.0,"low",{"n":1,"why":"x"}]"#).unwrap();
    assert_eq!(
        values,
        [
            Untagged::Whole(1),
            Untagged::Fraction(1.0),
            Untagged::Level(Level::Low),
            Untagged::Reasoned { n: 1, why: "x".into() }
        ]
    );
}

#[test]
fn an_alias_cannot_get_past_a_constraint() {
    derived! {
        struct Pay { #[serde(alias = "amt", default)] #[structured(range(max = 100))] amount: u8 }
        struct Loose { #[serde(flatten)] pay: Pay, #[serde(flatten)] rest: BTreeMap<String, u8> }
    }
    assert_eq!(issues(Pay::from_json(r#"{"amt":200}"#)), ["unknown_field amt"]);
    assert_eq!(issues(Loose::from_json(r#"{"amt":200,"other":1}"#)), ["unknown_field amt"]);
}

#[test]
fn serdes_other_attributes_are_honoured() {
    fn from_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<u8>, D::Error> {
        String::deserialize(deserializer)?.parse().map(Some).map_err(serde::de::Error::custom)
    }
    derived! {
        #[serde(transparent)]
        struct Note { text: Option<String> }
        #[serde(try_from = "u8")]
        struct Even(u8);
        #[serde(default, rename_all = "kebab-case")]
        struct Settings {
            #[structured(range(max = Self::MOST))]
            page_size: u8,
            #[serde(skip)]
            cache: std::time::Duration,
            #[serde(rename = "type")]
            kind: Option<String>,
        }
        struct All {
            note: Note,
            #[structured(range(min = 2))]
            even: Even,
            #[serde(deserialize_with = "from_text")]
            #[structured(as = String, pattern = "^[0-9]+$")]
            count: Option<u8>,
            settings: Settings,
        }
    }
    impl TryFrom<u8> for Even {
        type Error = &'static str;
        fn try_from(n: u8) -> Result<Self, Self::Error> {
            if n.is_multiple_of(2) { Ok(Self(n)) } else { Err("this is odd") }
        }
    }
    impl Settings {
        const MOST: u8 = 50;
    }
    impl Default for Settings {
        fn default() -> Self {
            Self { page_size: 20, cache: std::time::Duration::ZERO, kind: Some("plain".into()) }
        }
    }
    let all = All::from_json(r#"{"even":2,"count":"7","settings":{}}"#).unwrap();
    assert_eq!(all, All { note: Note { text: None }, even: Even(2), count: Some(7), settings: Settings::default() });
    assert_eq!(
        issues(All::from_json(r#"{"even":0,"settings":{"page-size":51,"cache":1}}"#)),
        ["out_of_range even", "out_of_range settings.page-size", "unknown_field settings.cache", "required count"]
    );
    assert_eq!(
        All::from_json(r#"{"even":3,"count":"7","settings":{}}"#).unwrap_err().issues()[0].to_string(),
        "even: this is odd"
    );
    // Absent gives the default and null gives `None`, so a strict provider needs a way to say each.
    let wire =
        Settings::contract().unwrap().lower(&structured_core::Dialect::OPENAI).unwrap().encode(&json!({})).unwrap();
    assert_eq!(wire, json!({ "page-size": null, "type": { "action": "keep" } }));
}

#[test]
fn a_constraint_reaches_through_newtypes_and_into_maps() {
    let mut value = structured_tests::types::samples().swap_remove(2).values.remove(0);
    (value["short_name"], value["pair"][0], value["bins"]["third"], value["digits"][0]) =
        (json!("abcd"), json!("abcd"), json!(3), json!(10));
    assert_eq!(
        issues(Collections::from_json(&value.to_string())),
        ["out_of_range digits[0]", "invalid_length bins", "invalid_length short_name"]
    );
}

#[test]
fn patterns_have_json_schemas_meaning() {
    const WORD: &str = r"^\w+\d$";
    const BROKEN: &str = "(";
    derived! {
        struct Word(#[structured(pattern = WORD, pattern = "a")] String);
        struct Broken(#[structured(pattern = BROKEN)] String);
    }
    assert_eq!(
        issues(Vec::<Word>::from_json(r#"["bab1","aé1","a٣","b1","a1\n"]"#)),
        [1, 2, 3, 4].map(|at| format!("invalid_pattern [{at}]"))
    );
    assert!(refusal::<Broken>().contains("in `Broken`: the pattern is not a valid regular expression"));
}

#[test]
fn formats_are_really_checked() {
    for (format, valid, invalid) in [
        (
            "date",
            &["2000-02-29", "2027-12-31"][..],
            &["2027-02-30", "1900-02-29", "2027-1-1", "20270101", "２０２７-01-01"][..],
        ),
        (
            "date-time",
            &["2027-01-31t09:30:00.5+01:00", "2016-12-31T23:59:60Z"],
            &["2027-01-31T09:30:00", "2027-01-31 09:30:00Z", "2027-01-31T24:00:00Z"],
        ),
        (
            "email",
            &["a.b+c@example.com", "\"a b\"@[127.0.0.1]"],
            &["a..b@example.com", "a@", "a@-b.com", "a b@example.com"],
        ),
        ("ipv6", &["::", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"], &["1::2::3", "1:2:3:4:5:6:7", "::12345"]),
        (
            "uri",
            &["https://u@[::1]:80/a%20b?c#d", "mailto:a@example.com"],
            &["//example.com", "https://a b", "https://x/%zz"],
        ),
        ("duration", &["P1W", "PT1M30S"], &["P", "PT", "P1S"]),
    ] {
        let contract = structured_core::Contract::from_schema(json!({ "format": format })).unwrap();
        valid.iter().for_each(|text| assert_eq!(issues(contract.from_json(&json!(text).to_string())), NONE, "{text}"));
        invalid.iter().for_each(|text| {
            assert_eq!(issues(contract.from_json(&json!(text).to_string())), ["invalid_format $"], "{text}")
        });
    }
}

#[test]
fn the_date_format_agrees_with_a_calendar() {
    derived! { struct Day(#[structured(format = "date")] String); }
    let leap_days = (0..10_000).map(|year| (year, 2, 29));
    for (year, month, day) in leap_days.chain((0..14).flat_map(|month| (0..33).map(move |day| (2027, month, day)))) {
        let text = format!("\"{year:04}-{month:02}-{day:02}\"");
        assert_eq!(Day::from_json(&text).is_ok(), jiff::civil::Date::new(year, month, day).is_ok(), "{text}");
    }
}

#[test]
fn other_crates_types_are_fields() {
    derived! {
        struct Event {
            id: uuid::Uuid,
            #[structured(schemes("https"))]
            link: url::Url,
            day: chrono::NaiveDate,
            at: chrono::DateTime<chrono::Utc>,
            sent: jiff::Timestamp,
            opens: jiff::civil::Time,
            prices: Vec<rust_decimal::Decimal>,
            #[structured(opaque)]
            lasts: Option<std::time::Duration>,
        }
    }
    let good = json!({
        "id": "123e4567-e89b-12d3-a456-426614174000", "link": "https://example.com", "day": "2027-01-31", "at": "2027-01-31T09:30:00+01:00",
        "sent": "2027-01-31T09:30:00Z", "opens": "09:30:00", "prices": ["12345678901234567890.10", 0.1, 7],
    });
    let event = Event::from_json(&good.to_string()).unwrap();
    assert_eq!(
        event.prices.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["12345678901234567890.10", "0.1", "7"]
    );
    let bad = r#"{"id":"1","link":"javascript:alert(1)","day":"2027-02-30","at":"2027-01-31T09:30:00","sent":"now","opens":"25:00:00",
        "prices":[0.12345678901234567891],"lasts":{"secs":-1,"nanos":4294967296}}"#;
    let expected = "invalid_format id,invalid_pattern link,invalid_format day,invalid_format at,invalid_format sent,invalid_format opens,\
        out_of_range prices[0],out_of_range lasts.secs,out_of_range lasts.nanos";
    assert_eq!(issues(Event::from_json(bad)).join(","), expected);
}

#[test]
fn a_derived_type_keeps_its_constraints_inside_a_foreign_one() {
    derived! {
        struct Span { #[structured(opaque)] range: std::ops::Range<Tree> }
        struct Tree { #[structured(length(max = 1))] kids: Vec<Tree> }
    }
    let json = r#"{"range":{"start":{"kids":[]},"end":{"kids":[{"kids":[{"kids":[]},{"kids":[]}]}]}}}"#;
    assert_eq!(issues(Span::from_json(json)), ["invalid_length range.end.kids[0].kids"]);
}

#[test]
fn each_instantiation_of_a_generic_type_has_its_own_contract() {
    assert_eq!(
        [Page::<u8>::schema()["title"].clone(), Page::<Level>::schema()["title"].clone()],
        ["PageOfU8", "PageOfLevel"]
    );
    assert_eq!(issues(Page::<u8>::from_json(r#"{"items":["low"]}"#)), ["invalid_type items[0]"]);
    assert_eq!(issues(Page::<Level>::from_json(r#"{"items":["low"]}"#)), NONE);
}

#[test]
fn a_missing_patch_is_never_a_clear_and_keep_never_serialises_as_null() {
    #[derive(Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
    #[serde(tag = "op")]
    enum Change {
        Rename { to: Patch<String> },
    }
    let keep = Change::Rename { to: Patch::Keep };
    assert_eq!(Change::from_json(r#"{"op":"Rename"}"#).unwrap(), keep);
    assert_eq!(
        serde_json::from_str::<Change>(r#"{"op":"Rename","to":null}"#).unwrap(),
        Change::Rename { to: Patch::Clear }
    );
    assert!(serde_json::from_str::<Change>(r#"{"op":"Rename","to":1}"#).is_err());
    assert!(serde_json::to_string(&keep).unwrap_err().to_string().contains("skip_serializing_if"));
}

#[test]
fn generic_code_can_name_every_bound_that_it_needs() {
    use structured_core::bounds::{NoContext, Rules, Shape, Versioned};

    #[derive(Debug, PartialEq, Deserialize, serde::Serialize, StructuredOutput)]
    #[structured(version = 1)]
    struct Note(String);

    #[derive(Deserialize, StructuredOutput)]
    #[structured(context = str)]
    struct Page<T> {
        items: Vec<T>,
    }

    fn parse<T: StructuredOutput<C>, C: NoContext>(text: &str) -> T {
        T::from_json(text).unwrap()
    }
    fn page<T: Shape + Rules<str> + serde::de::DeserializeOwned>(text: &str) -> Vec<T> {
        Page::<T>::from_json_with(text, "context").unwrap().items
    }
    fn reload<T: StructuredOutput + Versioned + serde::Serialize>(value: &T) -> T {
        T::from_stored(&value.to_stored().unwrap()).unwrap().value
    }
    assert_eq!(page::<Note>(r#"{"items": ["a"]}"#), [reload(&parse::<Note, _>(r#""a""#))]);
}

//! One type on every provider: what goes on the wire, and that it all comes back.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::provider::{Fault, ProviderError};
use structured_core::testing::Scripted;
use structured_core::{Contract, Dialect, ErrorKind, Lowered, Mode, Patch, StructuredOutput};
use structured_tests::types::{self, Collections, Dir, Internal, Level, Ticket, Update};
use structured_tests::{corpus, fuzz};

use crate::{NONE, dialect_check, issues, oracle};

/// The contract in each provider's dialect that can carry it, checked against that provider's rules.
pub fn lower_everywhere(contract: &Contract) -> Vec<(Lowered, jsonschema::Validator)> {
    let dialects = Dialect::ALL.iter().filter(|dialect| **dialect != Dialect::JSON_SCHEMA);
    let lowered = dialects.filter_map(|dialect| Some((dialect.name, contract.lower(dialect).ok()?)));
    lowered
        .map(|(name, lowered)| {
            assert_eq!(
                dialect_check::violations(name, lowered.schema()),
                NONE,
                "{name}: {:.3000}\n{:.3000}",
                lowered.schema().to_string(),
                contract.schema().to_string()
            );
            let wire = oracle(lowered.schema()).unwrap_or_else(|| panic!("{name}: not a schema: {}", lowered.schema()));
            (lowered, wire)
        })
        .collect()
}

/// Whether the wire schema can express the valid `value`. If so, asserts that it comes back equal.
pub fn round_trip(
    contract: &Contract,
    (lowered, wire_schema): &(Lowered, jsonschema::Validator),
    value: &Value,
    context: &dyn std::fmt::Display,
) -> bool {
    let wire = match lowered.encode(value) {
        Ok(wire) => wire,
        Err(error) if error.kind() == ErrorKind::Contract => return false,
        Err(error) => panic!("{error}"),
    };
    let context = || {
        format!(
            "{lowered:?}\nvalue {:.1500}\nwire {:.1500}\n{:.2000}\n{context}",
            value.to_string(),
            wire.to_string(),
            lowered.schema().to_string()
        )
    };
    assert!(
        wire_schema.is_valid(&wire),
        "{:?}\n{}",
        wire_schema.validate(&wire).map_err(|error| error.instance_path().to_string()),
        context()
    );
    let back = lowered.decode(&wire.to_string()).unwrap_or_else(|error| panic!("{}\n{}", error.explain(), context()));
    let back = fuzz::without_defaults(contract, back, value);
    assert!(oracle(&json!({ "const": value })).unwrap().is_valid(&back), "came back as {back}\n{}", context());
    true
}

fn strict<T: StructuredOutput>() -> Lowered {
    T::contract().unwrap().lower(&Dialect::OPENAI).unwrap()
}

fn answer<T: StructuredOutput + Send>(dialect: Dialect, reply: Value) -> Result<T, structured_core::Error> {
    T::complete(&Scripted::new([reply.to_string()]).dialect(dialect), "x").max_attempts(1).blocking()
}

#[test]
fn every_shape_comes_back_equal_from_every_dialect() {
    for sample in types::samples() {
        for (lowered, wire_schema) in lower_everywhere(sample.contract) {
            for value in &sample.values {
                let wire = lowered.encode(value).unwrap_or_else(|error| panic!("{lowered:?}: {value}: {error}"));
                assert!(wire_schema.is_valid(&wire), "{lowered:?}: {wire}");
                let typed = |value: &Value| (sample.from_json)(&value.to_string()).unwrap();
                assert_eq!(typed(&lowered.decode(&wire.to_string()).unwrap()), typed(value), "{lowered:?}: {wire}");
            }
        }
    }
}

#[test]
fn optional_fields_are_required_and_nullable_only_where_they_must_be() {
    let schema = strict::<Ticket>().schema().clone();
    assert_eq!(schema["required"], json!(["summary", "level", "amountCents", "chip", "tries"]));
    assert_eq!(schema["properties"]["tries"]["type"], json!(["integer", "null"]));
    let wire = json!({ "summary": "a", "level": "low", "amountCents": null, "chip": null, "tries": null });
    let ticket: Ticket = answer(Dialect::OPENAI, wire.clone()).unwrap();
    assert_eq!((ticket.chip, ticket.tries), (None, 0));
    assert_eq!(issues(Ticket::from_json(&wire.to_string())), ["invalid_type tries"]);

    let anthropic = Ticket::contract().unwrap().lower(&Dialect::ANTHROPIC).unwrap();
    assert_eq!(anthropic.schema()["properties"]["tries"]["type"], "integer");
}

#[test]
fn a_fields_description_reaches_the_model_with_nothing_beside_the_ref() {
    #[derive(Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Trip {
        /// Where it starts.
        from: Dir,
    }
    assert_eq!(
        strict::<Trip>().schema()["properties"]["from"],
        json!({ "description": "Where it starts.", "anyOf": [{ "$ref": "#/$defs/Dir" }] })
    );
}

#[test]
fn a_map_travels_as_pairs_and_a_repeated_key_is_an_issue() {
    let pairs = |second: &str| json!({ "value": [{ "key": "a", "value": 1 }, { "value": 2, "key": second }] });
    assert_eq!(
        answer::<HashMap<String, u32>>(Dialect::OPENAI, pairs("b")).unwrap(),
        HashMap::from([("a".into(), 1), ("b".into(), 2)])
    );
    assert_eq!(issues(answer::<HashMap<String, u32>>(Dialect::OPENAI, pairs("a"))), ["duplicate_field a"]);
}

#[test]
fn the_root_wrapper_never_shows_in_a_value_or_a_path() {
    assert_eq!(answer::<Vec<Level>>(Dialect::OPENAI, json!({ "value": ["low"] })).unwrap(), [Level::Low]);
    assert_eq!(issues(answer::<Vec<Level>>(Dialect::OPENAI, json!({ "value": ["low", "x"] }))), ["invalid_enum [1]"]);
    assert_eq!(
        issues(answer::<Vec<Level>>(Dialect::OPENAI, json!({ "levels": [] }))),
        ["unknown_field $", "required $"]
    );
    assert_eq!(
        issues(answer::<Internal>(Dialect::GEMINI, json!({ "value": { "kind": "circle" } }))),
        ["required radius"]
    );
}

#[test]
fn the_application_gets_its_own_paths_and_the_model_gets_the_wires() {
    let bad = json!({ "value": [{ "key": "tea", "value": { "1": "x", "0": 1 } }, { "key": "jam", "value": { "0": 1 } }, { "value": null }] });
    let provider = Scripted::new([bad.to_string(), r#"{"value":[]}"#.into()]).dialect(Dialect::OPENAI);
    let (_, report) = BTreeMap::<String, (u8, bool)>::complete(&provider, "x").with_report().blocking().unwrap();
    let paths: Vec<_> = report.attempts()[0].issues.iter().map(|issue| issue.path.to_string()).collect();
    assert_eq!(paths, ["tea[1]", "jam[1]", "$", "$"]);
    let feedback = provider.requests()[1].messages.last().unwrap().content.clone();
    assert!(
        ["value[0].value.1: ", "value[1].value.1: ", "value[2].key: "].iter().all(|path| feedback.contains(path)),
        "{feedback}"
    );
}

#[test]
fn a_patch_is_an_explicit_choice_and_a_bare_null_never_clears() {
    let update =
        |nickname| answer::<Update>(Dialect::OPENAI, json!({ "nickname": nickname, "size": { "action": "keep" } }));
    assert_eq!(update(json!({ "action": "keep" })).unwrap().nickname, Patch::Keep);
    assert_eq!(update(json!({ "action": "clear" })).unwrap().nickname, Patch::Clear);
    assert_eq!(issues(update(json!({ "action": "set", "value": "much too long" }))), ["invalid_length nickname"]);
    assert_eq!(issues(update(json!({ "action": "set" }))), ["required nickname"]);
    assert_eq!(issues(update(json!(null))), ["invalid_type nickname"]);
}

#[test]
fn a_default_of_null_makes_a_nullable_field_plain_on_the_wire() {
    let wire = |phone: Value| {
        let contract = Contract::from_schema(json!({ "type": "object", "properties": { "phone": phone } })).unwrap();
        contract.lower(&Dialect::OPENAI).unwrap()
    };
    let pydantic = wire(json!({ "anyOf": [{ "type": "string" }, { "type": "null" }], "default": null }));
    assert_eq!(pydantic.schema()["properties"]["phone"]["type"], json!(["string", "null"]));
    assert_eq!(pydantic.decode(r#"{"phone":null}"#).unwrap(), json!({ "phone": null }));
    assert!(wire(json!({ "type": ["string", "null"] })).schema().to_string().contains("keep"));

    let exported = Contract::from_schema(Ticket::schema()).unwrap().lower(&Dialect::OPENAI).unwrap();
    assert!(!exported.schema().to_string().contains("keep"));
}

#[test]
fn claude_cannot_skip_an_optional_field_that_comes_before_a_required_one() {
    let wire = |optional: usize| {
        let names = (0..optional).map(|index| format!("p{index}")).chain(["total".into(), "note".into()]);
        let properties: serde_json::Map<_, _> = names.map(|name| (name, json!({ "type": "string" }))).collect();
        let schema = json!({ "type": "object", "properties": properties, "required": ["total"] });
        Contract::from_schema(schema).unwrap().lower(&Dialect::ANTHROPIC).unwrap()
    };
    assert_eq!(wire(1).schema()["required"], json!(["p0", "total"]));
    assert_eq!(wire(1).decode(r#"{"p0":null,"total":"1"}"#).unwrap(), json!({ "total": "1" }));
    assert_eq!(dialect_check::violations("anthropic", wire(20).schema()), NONE);
}

#[test]
fn names_and_literals_that_a_provider_refuses_stay_off_its_wire() {
    let ask = |schema: Value, dialect, modes: Option<Mode>, reply: Value| {
        let (contract, provider) =
            (Contract::from_schema(schema).unwrap(), Scripted::new([reply.to_string()]).dialect(dialect));
        let call = contract.complete(&provider, "x");
        assert_eq!(if let Some(mode) = modes { call.mode(mode) } else { call }.blocking().unwrap(), reply);
        provider.requests().remove(0).format
    };
    for odd in ["two\nlines", "a \"quote\""] {
        let schema = json!({ "type": "object", "properties": { "a": { "enum": ["x", odd] } }, "required": ["a"] });
        let format = ask(schema, Dialect::OPENAI, None, json!({ "a": odd }));
        assert!(format.strict && format.schema["properties"]["a"].get("enum").is_none(), "{}", format.schema);

        let schema = json!({ "type": "object", "properties": { odd: { "type": "integer" } }, "required": [odd] });
        assert!(!ask(schema, Dialect::OPENAI, None, json!({ odd: 1 })).strict);
    }
}

#[test]
fn recursion_takes_a_mode_that_can_carry_it() {
    let tree = json!({ "name": "a", "kids": [{ "name": "b", "kids": [] }] });
    let provider = Scripted::new([tree.to_string()]).dialect(Dialect::ANTHROPIC);
    let (dir, report) = Dir::complete(&provider, "x").with_report().blocking().unwrap();
    assert_eq!(
        (json!(dir), report.attempts()[0].mode, provider.requests()[0].format.strict),
        (tree, Mode::Tool, false)
    );
    assert!(report.attempts()[0].mode_reason.as_ref().unwrap().contains("recursive"));
    assert_eq!(Dir::complete(&provider, "x").mode(Mode::Native).blocking().unwrap_err().kind(), ErrorKind::Contract);
}

#[test]
fn a_schema_that_the_provider_finds_too_complex_is_sent_again_unenforced() {
    let mut refusal = ProviderError::new(Fault::BadRequest, "too complex");
    refusal.is_schema_too_complex = true;
    let provider = Scripted::new([refusal.clone()]).then(r#"{"value":[1]}"#).then(refusal).dialect(Dialect::ANTHROPIC);
    assert_eq!(Vec::<u8>::complete(&provider, "x").blocking().unwrap(), [1]);
    let formats: Vec<_> =
        provider.requests().iter().map(|request| (request.format.mode, request.format.strict)).collect();
    assert_eq!(formats, [(Mode::Native, true), (Mode::Tool, false)]);
    assert_eq!(
        Vec::<u8>::complete(&provider, "x").mode(Mode::Native).blocking().unwrap_err().kind(),
        ErrorKind::Provider
    );
}

#[test]
fn size_limits_are_checked_before_sending() {
    let properties: serde_json::Map<_, _> =
        (0..25).map(|index| (format!("p{index}"), json!({ "type": "string" }))).collect();
    let contract = Contract::from_schema(json!({ "type": "object", "properties": properties })).unwrap();
    assert!(
        contract
            .lower(&Dialect::ANTHROPIC)
            .unwrap_err()
            .to_string()
            .contains("25 optional properties, and the limit is 24")
    );
}

#[test]
fn a_bound_that_is_not_sent_is_in_the_description_and_checked_here() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Review {
        reasoning: String,
        #[structured(range(min = 1, max = 5))]
        answer: u8,
    }
    let wire = |dialect| Review::contract().unwrap().lower(&dialect).unwrap().schema()["properties"].clone();
    assert_eq!(wire(Dialect::ANTHROPIC)["answer"], json!({ "description": "1 to 5", "type": "integer" }));
    assert_eq!(wire(Dialect::OPENAI)["answer"], json!({ "description": "at most 5", "type": "integer", "minimum": 1 }));
    assert_eq!(wire(Dialect::OPENAI).as_object().unwrap().keys().collect::<Vec<_>>(), ["reasoning", "answer"]);
    assert_eq!(
        issues(answer::<Review>(Dialect::ANTHROPIC, json!({ "reasoning": "", "answer": 9 }))),
        ["out_of_range answer"]
    );

    let provider = Scripted::new([""]).dialect(Dialect::OPENAI);
    Review::complete(&provider, "x").enforce_upper_bounds(true).blocking().unwrap_err();
    assert_eq!(provider.requests()[0].format.schema["properties"]["answer"]["maximum"], 5);
}

#[test]
fn the_explanation_says_who_enforces_what() {
    let lines: Vec<_> = strict::<Collections>().explain().iter().map(ToString::to_string).collect();
    for line in [
        "provider  digits  minItems 1",
        "local     digits  maxItems 3",
        "local     set  uniqueItems true",
        "provider  pair  maxItems 2",
    ] {
        assert!(lines.iter().any(|known| known == line), "{line} in {lines:#?}");
    }
}

#[test]
fn examples_are_shown_in_wire_form() {
    let provider = Scripted::new([r#"{"value":[]}"#]).dialect(Dialect::OPENAI);
    BTreeMap::complete(&provider, "no tea")
        .example("two teas", &BTreeMap::from([(String::from("tea"), 2_u8)]))
        .blocking()
        .unwrap();
    let turns: Vec<_> = provider.requests()[0].messages.iter().map(|message| message.content.clone()).collect();
    assert_eq!(turns, ["two teas", r#"{"value": [{"key": "tea", "value": 2}]}"#, "no tea"]);
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn real_schemas_lower_and_their_instances_come_back() {
    let cases = corpus::real_schemas();
    // For each dialect: schemas that lower, their valid instances, and those that the wire can express.
    let mut counts = BTreeMap::<String, [usize; 3]>::new();
    for case in &cases {
        let Ok(contract) = case.contract() else { continue };
        if let Err(reason) = contract.lower(&Dialect::OPENAI) {
            assert!(
                !["Glaive", "BFCL", "JME"].iter().any(|family| case.name.starts_with(family)),
                "{}: {reason}",
                case.name
            );
            let provider = Scripted::new([""]).dialect(Dialect::OPENAI);
            let error = contract.complete(&provider, "x").max_attempts(1).blocking().unwrap_err();
            let attempt = error.report().attempts().first().unwrap_or_else(|| panic!("{}: {error}", case.name));
            assert_eq!((attempt.mode, &attempt.mode_reason), (Mode::Tool, &Some(reason.to_string())));
        }
        let valid: Vec<_> =
            case.tests.iter().filter(|test| contract.from_json(&test.data.to_string()).is_ok()).collect();
        for lowered in lower_everywhere(&contract) {
            let name = format!("{:?}", lowered.0).rsplit(' ').next().unwrap().trim_end_matches(')').to_owned();
            let [schemas, instances, expressible] = counts.entry(name).or_default();
            *schemas += 1;
            *instances += valid.len();
            *expressible += valid.iter().filter(|test| round_trip(&contract, &lowered, &test.data, &case.name)).count();
        }
    }
    for (name, [schemas, instances, expressible]) in &counts {
        println!(
            "{name}: {schemas} of {} schemas lower; {expressible} of their {instances} valid instances can be expressed",
            cases.len()
        );
    }
    let [schemas, instances, expressible] = counts["openai"];
    assert!(schemas * 10 >= cases.len() * 9 && expressible * 10 >= instances * 9);
}

#[test]
fn a_reply_that_takes_too_long_to_raise_is_refused_and_never_left_in_wire_form() {
    let branch = |index| {
        let key = format!("k{index}");
        json!({ "type": "object", "properties": { &key: {} }, "required": [key] })
    };
    let branches: Vec<_> = (0..2000).map(branch).collect();
    let contract = Contract::from_schema(json!({ "type": "array", "items": { "anyOf": branches } })).unwrap();
    let lowered = contract.lower(&Dialect::OPENAI).unwrap();
    let decode = |items| lowered.decode(&json!({ "value": vec![json!({ "k0": "1" }); items] }).to_string());
    assert_eq!(decode(2).unwrap(), json!([{ "k0": 1 }, { "k0": 1 }]));
    let error = decode(4000).map(|value| value[3999].clone()).unwrap_err();
    assert_eq!(error.issues()[0].code, "too_complex");
}

//! The diff lists each change and whom it breaks, and never calls a breaking change safe.

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{Contract, StructuredOutput, Violation};
use structured_tests::{corpus, schemas, types};

use crate::NONE;

fn changes(old: Value, new: Value) -> Vec<String> {
    let [old, new] = [old, new].map(|schema| Contract::from_schema(schema).unwrap());
    old.diff(&new).iter().map(ToString::to_string).collect()
}

#[test]
#[allow(dead_code)]
fn each_change_has_its_path_and_whom_it_breaks() {
    #[derive(Deserialize, StructuredOutput)]
    struct Old {
        #[structured(length(max = 100))]
        summary: String,
        level: types::Level,
        items: Vec<OldItem>,
        owner: String,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum OldItem {
        Part { count: u8 },
        Fee,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct New {
        /// One sentence.
        #[structured(length(max = 80), rule = polite)]
        summary: String,
        level: NewLevel,
        items: Vec<NewItem>,
        #[structured(required)]
        owner: Option<String>,
        priority: u8,
        note: Option<String>,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(rename_all = "lowercase")]
    enum NewLevel {
        High,
        Urgent,
    }
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "kind")]
    enum NewItem {
        Fee,
        Part { count: u16 },
        Gift,
    }
    fn polite(_: &str) -> Result<(), Violation> {
        Ok(())
    }

    let changes = Old::contract().unwrap().diff(New::contract().unwrap());
    let expected = [
        "priority: added a required field (breaks stored data and old clients)",
        "note: added an optional field (breaks old clients)",
        "summary: the description changed (breaks nobody)",
        "summary: the rule `polite` was added (cannot tell, so counted as breaking stored data)",
        "summary: the length was at most 100, and is now at most 80 (breaks stored data)",
        "level: the description changed (breaks nobody)",
        r#"level: no longer allows "low" (breaks stored data)"#,
        r#"level: now allows "urgent" (breaks old clients)"#,
        "owner: now allows null (breaks old clients)",
        r#"items[]: now allows the variant "Gift" (breaks old clients)"#,
        r#"items[]("Part").count: the range was 0 to 255, and is now 0 to 65535 (breaks old clients)"#,
    ];
    assert_eq!(changes.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    let serialised = json!({
        "path": "note", "message": "added an optional field",
        "breaks_stored_data": false, "breaks_old_clients": true, "uncertain": false,
    });
    assert_eq!(json!(changes[1]), serialised);
}

#[test]
fn another_spelling_of_the_same_contract_is_no_change() {
    let inline = json!({ "properties": { "a": { "type": ["integer", "null"], "minimum": 1 } } });
    let referenced = json!({
        "properties": { "a": { "anyOf": [{ "type": "null" }, { "$ref": "#/$defs/Count" }] } },
        "$defs": { "Count": { "type": "integer", "exclusiveMinimum": 0 } },
    });
    assert_eq!(changes(inline, referenced), NONE);
    for sample in types::samples() {
        assert_eq!(sample.contract.diff(sample.contract), [], "{}", sample.contract.name());
    }
}

#[test]
fn a_new_field_in_an_open_object_may_clash_with_stored_data() {
    let expected = "a: added an optional field, whose key could hold any value before (breaks stored data)";
    let new = json!({ "type": "object", "properties": { "a": { "type": "string" } } });
    assert_eq!(changes(json!({ "type": "object" }), new), [expected]);
}

#[test]
fn draft_4_refuses_a_spelling_that_later_drafts_allow() {
    let draft_4 = json!({ "$schema": "http://json-schema.org/draft-04/schema#", "type": "integer" });
    let expected = "$: was an integer, and is now an integer in plain digits (breaks stored data)";
    assert_eq!(changes(json!({ "type": "integer" }), draft_4), [expected]);
}

#[test]
fn what_cannot_be_decided_is_said_and_counts_as_breaking() {
    let pattern = |pattern| json!({ "type": "string", "pattern": pattern });
    let expected =
        "$: the pattern was /^a/, and is now /^a+/ (cannot tell, so counted as breaking stored data and old clients)";
    assert_eq!(changes(pattern("^a"), pattern("^a+")), [expected]);

    let expected = "$: `not` was added (cannot tell, so counted as breaking stored data)";
    assert_eq!(changes(json!({}), json!({ "not": { "const": 1 } })), [expected]);

    // The keyword's text is the same, but what it refers to is not.
    let refused = |value| json!({ "not": { "$ref": "#/$defs/a" }, "$defs": { "a": { "const": value } } });
    assert!(changes(refused(1), refused(2))[0].contains("cannot tell"));

    // The second branch only grew, but now 1 fits both.
    let split =
        |from| json!({ "oneOf": [{ "type": "integer", "maximum": 1 }, { "type": "integer", "minimum": from }] });
    assert!(changes(split(2), split(1))[0].contains("cannot tell, so counted as breaking stored data"));
}

#[test]
fn what_the_diff_calls_safe_is_safe() {
    let mut rng = Rng::with_seed(6);
    let (mut safe_changes, mut values_held) = (0, 0);
    for _ in 0..6000 {
        let old = schemas::schema(&mut rng, 2);
        let mut new = old.clone();
        (0..rng.usize(1..3)).for_each(|_| schemas::evolve(&mut rng, &mut new));
        let (Ok(before), Ok(after)) = (crate::lenient(old.clone()), crate::lenient(new.clone())) else {
            continue;
        };
        let changes = before.diff(&after);
        let data_is_safe = !changes.iter().any(|change| change.breaks_stored_data);
        let clients_are_safe = !changes.iter().any(|change| change.breaks_old_clients);
        assert!(before.fingerprint() != after.fingerprint() || (data_is_safe && clients_are_safe), "{old}\n{new}");
        for (is_safe, schema, from, to) in
            [(data_is_safe, &old, &before, &after), (clients_are_safe, &new, &after, &before)]
        {
            if !is_safe || changes.is_empty() && old == new {
                continue;
            }
            safe_changes += usize::from(!changes.is_empty());
            for _ in 0..30 {
                let value = schemas::instance(&mut rng, schema, 3).to_string();
                if from.from_json(&value).is_ok() {
                    assert!(to.from_json(&value).is_ok(), "{value}\nold: {old}\nnew: {new}\n{changes:#?}");
                    values_held += 1;
                }
            }
        }
    }
    println!("{safe_changes} safe changes, held against {values_held} values");
    // A diff that called everything breaking would be sound too.
    assert!(safe_changes > 2000 && values_held > 30_000, "{safe_changes} changes, {values_held} values");
}

#[test]
fn cycles_of_different_lengths_end_in_a_bounded_answer() {
    let ring = |length: usize| {
        let link = |at: usize| {
            let next = json!({ "$ref": format!("#/$defs/{}", (at + 1) % length) });
            (at.to_string(), json!({ "type": "object", "properties": { "next": next } }))
        };
        json!({ "$ref": "#/$defs/0", "$defs": (0..length).map(link).collect::<Value>() })
    };
    assert_eq!(changes(ring(3), ring(5)), NONE);
    let expected =
        "$: there is too much to compare it all (cannot tell, so counted as breaking stored data and old clients)";
    assert_eq!(changes(ring(2000), ring(2001)), [expected]);
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn each_real_schema_equals_itself_and_breaks_where_an_instance_does() {
    let cases = corpus::real_schemas();
    let compiled = cases.iter().filter_map(|case| Some((case, case.contract().ok()?)));
    let compiled: Vec<_> = compiled.collect();
    for pair in compiled.windows(2) {
        let ((case, old), (_, new)) = (&pair[0], &pair[1]);
        assert_eq!(old.diff(&case.contract().unwrap()), [], "{}", case.name);
        let mut texts = case.tests.iter().map(|test| test.data.to_string());
        if texts.any(|text| old.from_json(&text).is_ok() && new.from_json(&text).is_err()) {
            assert!(old.diff(new).iter().any(|change| change.breaks_stored_data), "{}", case.name);
        }
    }
}

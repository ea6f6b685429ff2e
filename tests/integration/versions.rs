//! Stored values carry their version and are migrated; a contract cannot change unnoticed.

use serde::{Deserialize, Serialize};
use serde_json::json;
use structured_core::testing::{Scripted, assert_exported, assert_versioned};
use structured_core::{Contract, Export, StructuredOutput, Violation};
use structured_tests::types;

use crate::issues;

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 1)]
struct TicketV1 {
    #[structured(length(min = 1))]
    title: String,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2, previous = TicketV1)]
struct TicketV2 {
    summary: String,
}

impl From<TicketV1> for TicketV2 {
    fn from(old: TicketV1) -> Self {
        Self { summary: old.title }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
#[structured(version = 4, previous = TicketV2)]
struct Ticket {
    #[structured(length(max = 10))]
    summary: String,
    urgent: bool,
}

impl TryFrom<TicketV2> for Ticket {
    type Error = &'static str;

    fn try_from(old: TicketV2) -> Result<Self, Self::Error> {
        if old.summary == "spam" { Err("it is spam") } else { Ok(Self { summary: old.summary, urgent: false }) }
    }
}

fn stored(version: u32, data: serde_json::Value) -> String {
    json!({ "schemaVersion": version, "data": data }).to_string()
}

#[test]
fn the_stored_form_is_fixed() {
    let text = r#"{"schemaVersion":4,"data":{"summary":"Refund","urgent":true}}"#;
    let ticket = Ticket { summary: "Refund".into(), urgent: true };
    assert_eq!(ticket.to_stored().unwrap(), text);
    // As an editor saves it, and as a database that sorts keys gives it back.
    let resaved =
        "\u{feff}{\r\n \"data\": {\"urgent\": true, \"summary\": \"Refund\"},\r\n \"schemaVersion\": 4\r\n}\r\n";
    for text in [text, resaved] {
        let loaded = Ticket::from_stored(text).unwrap();
        assert_eq!((&loaded.value, loaded.migrated_from), (&ticket, None));
    }
}

#[test]
fn an_old_value_is_migrated_step_by_step() {
    for (version, data) in [(1, json!({ "title": "Refund" })), (2, json!({ "summary": "Refund" }))] {
        let loaded = Ticket::from_stored(&stored(version, data)).unwrap();
        assert_eq!(loaded.value, Ticket { summary: "Refund".into(), urgent: false });
        assert_eq!(loaded.migrated_from, Some(version));
    }
}

#[test]
fn a_value_is_checked_before_and_after_migration() {
    let load = |title: &str| Ticket::from_stored(&stored(1, json!({ "title": title })));
    assert_eq!(issues(load("")), ["invalid_length title"]);
    assert_eq!(issues(load("far too long for version 4")), ["invalid_length summary"]);
    assert_eq!(issues(load("spam")), ["migration_failed $"]);
    assert_eq!(load("spam").unwrap_err().issues()[0].message, "version 2 could not become version 4: it is spam");
}

#[test]
fn an_unknown_newer_or_missing_version_is_an_error() {
    assert_eq!(issues(Ticket::from_stored(&stored(3, json!({})))), ["unknown_version schemaVersion"]);
    let newer = Ticket::from_stored(&stored(5, json!({}))).unwrap_err();
    assert_eq!(newer.to_string(), "invalid at the schema stage: newer_version at schemaVersion");
    assert_eq!(newer.issues()[0].message, "version 5 is newer than this program's version 4");
    assert_eq!(issues(Ticket::from_stored(r#"{"summary":"a"}"#)), ["required schemaVersion", "required data"]);
    assert_eq!(issues(Ticket::from_stored(r#"{"schemaVersion":"4","data":{}}"#)), ["invalid_type schemaVersion"]);
    assert_eq!(issues(Ticket::from_stored(r#"{"schemaVersion":4,"data":"#)), ["invalid_json $"]);
}

#[test]
fn what_could_not_be_loaded_is_not_stored() {
    assert_eq!(issues(Ticket { summary: "far too long".into(), urgent: true }.to_stored()), ["invalid_length summary"]);
}

#[test]
fn fresh_output_is_never_migrated() {
    assert_eq!(issues(Ticket::from_reply(r#"{"summary":"Refund"}"#)), ["required urgent"]);
}

#[test]
fn rules_run_on_a_migrated_value_with_the_context() {
    #[derive(Debug, Serialize, Deserialize, StructuredOutput)]
    #[structured(version = 2, previous = TicketV1, context = str, rule = is_quoted)]
    struct Quote(String);
    impl From<TicketV1> for Quote {
        fn from(old: TicketV1) -> Self {
            Self(old.title)
        }
    }
    fn is_quoted(quote: &Quote, source: &str) -> Result<(), Violation> {
        if source.contains(&quote.0) { Ok(()) } else { Err(Violation::new("unquoted", "not in the source")) }
    }
    let text = stored(1, json!({ "title": "tea" }));
    assert_eq!(Quote::from_stored_with(&text, "green tea").unwrap().value.0, "tea");
    assert_eq!(issues(Quote::from_stored_with(&text, "coffee")), ["unquoted $"]);
}

#[test]
fn a_generic_type_has_versions_and_its_numbers_survive() {
    #[derive(Deserialize, StructuredOutput)]
    #[structured(version = 1)]
    struct One<T>(T);
    #[derive(Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
    #[structured(version = 2, previous = One<T>)]
    struct Many<T>(Vec<T>);
    impl<T> From<One<T>> for Many<T> {
        fn from(one: One<T>) -> Self {
            Self(vec![one.0])
        }
    }
    assert_eq!(Many::<u64>::from_stored(&stored(1, json!(u64::MAX))).unwrap().value, Many(vec![u64::MAX]));
    let floats = Many(vec![0.1, 1e300, 5e-324, 0.300_000_000_000_000_04, 1e21]);
    assert_eq!(Many::<f64>::from_stored(&floats.to_stored().unwrap()).unwrap().value, floats);
}

#[test]
fn the_version_and_the_fingerprint_are_in_schemas_and_reports() {
    let fingerprint = Ticket::contract().unwrap().fingerprint();
    assert_eq!(Ticket::schema()["$comment"], format!("contract version 4, fingerprint {fingerprint}"));
    let imported = Contract::from_schema(Ticket::schema()).unwrap();
    assert_eq!((imported.version(), imported.fingerprint()), (4, fingerprint));

    let error = Ticket::complete(&Scripted::new(["{}"]), "hi").max_attempts(1).blocking().unwrap_err();
    assert_eq!((error.report().version(), error.report().fingerprint()), (4, fingerprint));
    let report = json!(error.report());
    assert_eq!((&report["version"], &report["fingerprint"]), (&json!(4), &json!(fingerprint)));
}

#[test]
fn fingerprints_are_the_same_in_every_release() {
    let fingerprints = [types::Scalars::contract(), types::Internal::contract(), types::Dir::contract()];
    let expected = ["4ea89f5cea6f4c5f", "e3521aace4f15fa0", "f064c7bc19981874"];
    assert_eq!(fingerprints.map(|contract| contract.unwrap().fingerprint()), expected);
}

#[test]
#[allow(dead_code)]
fn only_what_is_accepted_changes_the_fingerprint() {
    /// Other words, names and order.
    #[derive(Deserialize, StructuredOutput)]
    struct Same {
        /// Now!
        urgent: bool,
        summary: Summary,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Summary(#[structured(length(max = 10))] String);
    #[derive(Deserialize, StructuredOutput)]
    struct Trimmed {
        #[structured(trim, length(max = 10))]
        summary: String,
        urgent: bool,
    }
    let [ticket, same, trimmed] =
        [Ticket::contract(), Same::contract(), Trimmed::contract()].map(|each| each.unwrap().fingerprint());
    assert_eq!(ticket, same);
    assert_ne!(ticket, trimmed);

    let delegated = |description, value| {
        let schema = json!({ "not": { "description": description, "const": { "description": value } } });
        Contract::from_schema(schema).unwrap().fingerprint().to_owned()
    };
    assert_eq!(delegated("a", "x"), delegated("b", "x"));
    assert_ne!(delegated("a", "x"), delegated("a", "y"));
}

#[test]
fn a_value_that_could_not_be_loaded_is_not_stored() {
    #[derive(Debug, Deserialize, Serialize, StructuredOutput)]
    #[structured(version = 1, context = u8)]
    struct Pair {
        #[structured(rule = |n: &u8| n.is_multiple_of(2))]
        even: u8,
        #[structured(rule = |n: &u8, least: &u8| n >= least)]
        large: u8,
    }
    assert_eq!(crate::issues(Pair { even: 1, large: 0 }.to_stored()), ["rejected even"]);
    assert_eq!(crate::issues(Pair { even: 2, large: 0 }.to_stored()), crate::NONE);
}

#[test]
fn a_change_without_a_new_version_fails_the_assertion() {
    let folder = tempfile::tempdir().unwrap();
    let record = folder.path().join("Ticket.v4.json");
    let failure = || crate::export::panic_message(|| assert_versioned::<Ticket>(folder.path()));
    assert!(failure().contains("has no record; run this test with STRUCTURED_UPDATE=1"));

    std::fs::write(&record, format!("\u{feff}{:#}", Ticket::schema()).replace('\n', "\r\n")).unwrap();
    assert_versioned::<Ticket>(folder.path());

    let mut released = TicketV2::schema();
    released["$comment"] = json!("contract version 4, fingerprint 0000000000000000");
    std::fs::write(&record, released.to_string()).unwrap();
    let expected = "`Ticket` changed, but is still version 4:
  urgent: added a required field (breaks stored data and old clients)
  summary: the length was unlimited, and is now at most 10 (breaks stored data)
keep the old type as `previous` and raise `version`";
    assert!(failure().starts_with(expected), "{}", failure());
}

#[test]
fn the_update_variable_writes_the_files_but_never_replaces_a_record() {
    // The variable is set for a second run of this test, so that no other test sees it.
    if let Some(folder) = std::env::var_os("UPDATED_FOLDER") {
        assert_exported(&Export::new().with::<Ticket>(), &folder);
        return assert_versioned::<Ticket>(&folder);
    }
    let folder = tempfile::tempdir().unwrap();
    let update = || {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        test.arg("the_update_variable").env("STRUCTURED_UPDATE", "1").env("UPDATED_FOLDER", folder.path());
        test.output().unwrap().status.success()
    };
    assert!(update());
    assert_exported(&Export::new().with::<Ticket>(), &folder);
    assert_versioned::<Ticket>(&folder);

    let (record, released) = (folder.path().join("Ticket.v4.json"), TicketV2::schema().to_string());
    std::fs::write(&record, &released).unwrap();
    assert!(!update());
    assert_eq!(std::fs::read_to_string(&record).unwrap(), released);
}

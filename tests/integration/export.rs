//! Exports read as if written by hand, name what they leave out, and stay bounded. Node runs them in `frontend_node`.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::testing::{Scripted, assert_exported};
use structured_core::{Contract, ErrorKind, Export, StructuredOutput, Violation};
use structured_tests::types::{Collections, Dir, Internal, Level, Size, Ticket, Update};

pub fn of_schema(schema: Value) -> Export {
    Export::new().with_contract(&Contract::from_schema(schema).unwrap())
}

pub fn panic_message(assertion: impl FnOnce() + std::panic::UnwindSafe) -> String {
    *std::panic::catch_unwind(assertion).unwrap_err().downcast().unwrap()
}

#[test]
fn typescript_has_comments_unions_and_recursion() {
    let text = Export::new().with::<Update>().with::<Internal>().with::<Dir>().typescript().unwrap().text;
    let expected = r#"
export interface Update {
  /** At most 6 characters */
  nickname?: string | null;
  size?: Size | null;
}

export type Internal =
  /** No shape at all. */
  | { kind: "empty" }
  | {
      kind: "circle";
      /** An integer, 1 to 255 */
      radius: number;
    }
"#;
    assert!(text.contains(expected), "{text}");
    assert!(text.contains("export interface Dir {\n  name: string;\n  kids: Dir[];\n}"), "{text}");
}

#[test]
fn what_the_server_sends_differently_is_a_named_omission() {
    #[derive(Deserialize, serde::Serialize, StructuredOutput)]
    struct Account {
        #[serde(skip_deserializing)]
        created: u8,
        #[serde(rename(serialize = "out", deserialize = "in"))]
        renamed: u8,
        balance: u64,
        #[structured(range(max = 1000))]
        small: u64,
    }
    let export = Export::new().with::<Account>();
    for exported in [export.typescript().unwrap(), export.zod().unwrap()] {
        let omissions: Vec<_> = exported.omissions.iter().map(ToString::to_string).collect();
        let named = ["created", "out", "balance", "small"].map(|name| omissions.concat().contains(name));
        assert_eq!((omissions.len(), named), (3, [true, true, true, false]), "{omissions:#?}");
    }
}

#[test]
fn zod_has_a_schema_a_type_and_a_version() {
    let expected = r#"
/** A support ticket. */
export const TicketSchema = z.strictObject({
  summary: z.string().trim().min(1).max(12),
  /** As the customer sees it. */
  level: LevelSchema,
  amountCents: z.int().min(0).max(1000).nullable(),
  chip: LevelSchema.nullish(),
  /** @default 0 */
  tries: z.int().min(0).max(255).optional(),
});
export type Ticket = z.infer<typeof TicketSchema>;

export const TicketContract = { version: 1, fingerprint: "c5c35c66fba5fff9" } as const;
"#;
    let zod = Export::new().with::<Ticket>().zod().unwrap();
    assert!(zod.text.contains(expected), "{zod}");
    assert!(!zod.text.contains("function"), "no helper is needed");
    assert_eq!(zod.omissions, []);
    assert!(Export::new().with::<Internal>().zod().unwrap().text.contains(r#"z.discriminatedUnion("kind", ["#));
}

#[test]
#[allow(dead_code)]
fn a_shared_type_is_named_once_and_a_namesake_is_kept_apart() {
    mod other {
        #[derive(serde::Deserialize, structured_core::StructuredOutput)]
        pub struct Level(u8);
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Gauge {
        level: other::Level,
    }
    let export = Export::new().with::<Ticket>().with::<Vec<Ticket>>().named("Inbox").with::<Gauge>().with::<Level>();
    let schema: Value = serde_json::from_str(&export.json_schema().unwrap().text).unwrap();
    let names: Vec<_> = schema["$defs"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["Ticket", "Inbox", "Gauge", "Level", "Level2"]);
    assert_eq!(schema["$defs"]["Inbox"]["items"], json!({ "$ref": "#/$defs/Ticket" }));
    assert_eq!(schema["$defs"]["Ticket"]["$comment"], Ticket::schema()["$comment"]);

    let clash = export.with::<other::Level>().typescript().unwrap_err();
    assert_eq!(clash.to_string(), "two types are exported as `Level`; rename one with `named`");
}

#[test]
fn a_name_is_usable_or_refused() {
    let text = of_schema(json!({ "title": "my record*/", "type": "string" })).typescript().unwrap().text;
    assert!(text.contains("export type MyRecord = string;"), "{text}");
    assert!(of_schema(json!(true)).named("anything").zod().unwrap().text.contains("anythingSchema = z.unknown();"));
    for name in ["", "class", "Record", "a b", "1st", "A;B"] {
        assert_eq!(of_schema(json!({})).named(name).zod().unwrap_err().kind(), ErrorKind::Configuration, "{name}");
    }
    assert_eq!(Export::new().zod().unwrap_err().kind(), ErrorKind::Configuration);
}

#[test]
#[allow(dead_code)]
fn an_omission_is_named_in_the_text_and_to_the_caller() {
    #[derive(Deserialize, StructuredOutput)]
    struct Order {
        skus: Vec<Sku>,
    }
    #[derive(Deserialize, StructuredOutput)]
    struct Sku(#[structured(rule = in_stock)] String);
    fn in_stock(_: &str) -> Result<(), Violation> {
        Ok(())
    }
    let schema =
        json!({ "type": "object", "properties": { "tags": { "type": "array", "items": { "not": { "const": 1 } } } } });
    let export = of_schema(schema).named("Post").with::<Order>();
    for exported in [export.typescript(), export.zod(), export.json_schema()].map(Result::unwrap) {
        let expected = [
            "Post.tags[]: the keyword `not` is only checked by the server",
            "Sku: the rule `in_stock` is only checked by the server",
        ];
        assert_eq!(exported.omissions.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
        assert!(exported.omissions.iter().all(|omission| exported.text.contains(&omission.check)), "{exported}");
    }

    assert_eq!(Export::new().with::<Ticket>().json_schema().unwrap().omissions[0].place, "Ticket.summary");
    let flags = of_schema(json!({ "type": "string", "pattern": "(?i)a" })).zod().unwrap();
    assert_eq!(flags.omissions[0].check, r#"the pattern "(?i)a""#);
}

#[test]
fn a_folder_is_written_once_and_checked_after() {
    let (root, export) = (tempfile::tempdir().unwrap(), Export::new().with::<Size>());
    let folder = root.path().join("web/contracts");
    assert!(panic_message(|| assert_exported(&Export::new().with::<Size>(), &folder)).contains("STRUCTURED_UPDATE=1"));
    export.write(&folder).unwrap();
    assert_exported(&export, &folder);

    let types = folder.join("types.ts");
    let resaved = format!("\u{feff}{}", fs::read_to_string(&types).unwrap().replace('\n', "\r\n"));
    fs::write(&types, &resaved).unwrap();
    assert_exported(&export, &folder);
    export.write(&folder).unwrap();
    assert_eq!(fs::read_to_string(&types).unwrap(), resaved);

    let message = panic_message(|| assert_exported(&Export::new().with::<Collections>(), &folder));
    assert!(message.contains("contracts: types.ts, schemas.ts, schema.json\n"), "{message}");
}

#[test]
fn a_file_that_is_no_export_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("check.ts"), "export const mine = 1;").unwrap();
    let error = Export::new().with::<Size>().write(&folder).unwrap_err();
    assert!(error.to_string().contains("check.ts: it is not an export"), "{error}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn an_outcome_is_marked_and_holds_no_rejected_reply() {
    let outcome = |reply| {
        let provider = Scripted::new([reply]);
        json!(Level::complete(&provider, "hi").max_attempts(1).fallback("ask a person").blocking().unwrap())
    };
    assert_eq!(outcome(r#""low""#), json!({ "degraded": false, "value": "low" }));
    let issue =
        json!({ "stage": "schema", "code": "invalid_enum", "path": [], "message": r#"expected one of "low", "high""# });
    let cause = json!({ "kind": "invalid", "issues": [issue] });
    assert_eq!(outcome(r#""secret""#), json!({ "degraded": true, "fallback": "ask a person", "cause": cause }));
}

#[test]
fn a_schema_that_doubles_or_chains_gives_text_in_proportion() {
    let link = |at: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", at + 1) });
        (at.to_string(), json!({ "type": "array", "prefixItems": [next, next] }))
    };
    let definitions: Value = (0..3000).map(link).chain([("3000".into(), json!({}))]).collect();
    let deep = (0..120).fold(json!({}), |inner, _| json!({ "properties": { "a": inner } }));
    for export in [of_schema(json!({ "$ref": "#/$defs/0", "$defs": definitions })), of_schema(deep)] {
        for exported in [export.typescript(), export.zod(), export.json_schema()] {
            assert!(exported.unwrap().text.len() < 1 << 20);
        }
    }
}

#[test]
fn an_export_that_would_be_huge_is_refused() {
    let fields: Value = (0..2000).map(|at| (at.to_string(), json!({ "type": "string" }))).collect();
    let long = json!({ "pattern": "a".repeat(10_000) });
    let export = of_schema(json!({ "type": "object", "properties": fields, "patternProperties": { "": long } }));
    for exported in [export.typescript(), export.zod(), export.json_schema()] {
        assert!(exported.unwrap_err().to_string().contains("too large"));
    }
}

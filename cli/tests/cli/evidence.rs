//! Grounded fields, `--confidence` and `--parts`, in `run` and `batch`.

use serde_json::{Value, json};

use crate::mock::{Mock, Reply};
use crate::sandbox::{Ran, Sandbox};

pub const CITIES: &str = r#"{"type": "array", "items": {"type": "string", "x-grounded": true}}"#;

/// A model that lists the cities in the prompt. The one named `mock` is not sure of Lima.
pub fn geographer() -> Mock {
    Mock::new(|asked| {
        let cities = asked.prompt().split([' ', '.', '\n']).filter(|word| ["Oslo", "Lima"].contains(word));
        let doubts = asked.prompt().contains("Lima") && asked.0["model"] == "mock";
        Reply {
            probability: if doubts { 0.5 } else { 1.0 },
            ..Reply::text(json!({ "value": Value::from_iter(cities) }))
        }
    })
}

fn asking(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::asking(mock);
    sandbox.write("s.json", CITIES);
    sandbox
}

#[test]
fn run_shows_each_fields_place_and_confidence() {
    let mock = geographer();
    let sandbox = asking(&mock);
    for flags in ["", " --stream"] {
        let body = sandbox.run(&format!("run -s s.json --json --confidence{flags} É.Lima")).ends(0, "").json();
        assert_eq!(body["fields"], json!([{ "path": [0], "source": { "start": 2, "end": 6 }, "confidence": 0.5 }]));
    }
    let ran = sandbox.run("run -s s.json --confidence Lima").ends(0, "[0]: confidence 0.500, characters 0 to 4");
    assert_eq!(ran.json(), json!(["Lima"]));
}

#[test]
fn an_uncertain_answer_goes_to_the_next_model_or_is_a_failure() {
    let mock = geographer();
    let sandbox = asking(&mock);
    let ran = sandbox.run("run -s s.json --min-confidence 0.8 Lima").ends(1, r#"not accepted: ["Lima"]"#);
    assert!(ran.out.is_empty() && ran.err.contains("0.500, which is under 0.8"), "{ran:?}");
    let cascade = "run -s s.json --min-confidence 0.8 -m llamacpp:mock -m llamacpp:large Lima";
    sandbox.run(cascade).ends(0, "llamacpp:mock was not sure enough, so llamacpp:large was asked");
    sandbox.run("run -s s.json --min-confidence 80 Lima").ends(2, "from 0 to 1");
    Ran::of(
        sandbox
            .command("run -s s.json --confidence -m anthropic:m Lima")
            .env("ANTHROPIC_API_KEY", "unused")
            .env("ANTHROPIC_BASE_URL", &mock.url),
    )
    .ends(2, "anthropic:m gives no log probabilities");
}

#[test]
fn a_batch_stores_the_fields_and_eval_scores_their_confidence() {
    let mock = geographer();
    let sandbox = asking(&mock);
    let rows = [json!({ "prompt": "Oslo", "expected": ["Oslo"] }), json!({ "prompt": "Lima beans", "expected": [] })];
    sandbox.write("rows.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    sandbox.run("batch -s s.json -o run.jsonl --confidence rows.jsonl").ends(0, "");
    let score = sandbox.run("eval -s s.json -e rows.jsonl run.jsonl --json --html page.html").ends(0, "").json();
    assert_eq!((&score["confidence"]["auroc"], &score["confidence"]["threshold"]["kept"]), (&json!(1.0), &json!(0.5)));
    assert!(sandbox.read("page.html").contains("keeps 50.0% of the rows"));

    sandbox.run("batch -s s.json -o sure.jsonl -c 1 --min-confidence 0.8 rows.jsonl").ends(1, "");
    let line: Value = serde_json::from_str(sandbox.read("sure.jsonl").lines().nth(1).unwrap()).unwrap();
    assert_eq!((&line["error"]["kind"], &line["candidate"]), (&json!("uncertain"), &json!(["Lima"])));
    assert_eq!((&line["data"], &line["fields"][0]["confidence"]), (&Value::Null, &json!(0.5)));
}

#[test]
fn each_part_of_standard_input_goes_with_the_prompt_and_places_count_from_the_input() {
    let mock = geographer();
    let sandbox = asking(&mock);
    let text = format!("Oslo.\n{}Lima.", "Nothing here.\n".repeat(30));
    sandbox.write("long.txt", &text);
    let input = std::fs::File::open(sandbox.path("long.txt")).unwrap();
    let ran = Ran::of(sandbox.command("run -s s.json --json --parts 100 Which? -").stdin(input));
    let parts = mock.requests().len();
    let body = ran.ends(0, &format!("reading in parts: {parts} of {parts}")).json();
    assert_eq!(
        (&body["data"], &body["fields"][1]["source"]["end"]),
        (&json!(["Oslo", "Lima"]), &json!(text.len() - 1))
    );
    assert!(parts > 4 && mock.requests().iter().all(|asked| asked.0["messages"][0].to_string().contains("Which?")));
}

#[test]
fn an_instruction_is_no_source() {
    let mock = geographer();
    let sandbox = asking(&mock);
    let text = std::fs::File::open(sandbox.write("text", "Lima").path("text")).unwrap();
    let body = Ran::of(sandbox.command("run -s s.json --json Find.Oslo -").stdin(text)).ends(0, "").json();
    assert_eq!(body["fields"], json!([{ "path": [0], "source": { "start": 0, "end": 4 } }]));
}

#[test]
fn a_batch_is_not_resumed_under_another_threshold() {
    let mock = geographer();
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", r#"{"id": 1, "prompt": "Lima"}"#);
    sandbox.run("batch -s s.json -o out.jsonl --confidence in.jsonl").ends(0, "");
    sandbox.run("batch -s s.json -o out.jsonl --min-confidence 0.9 in.jsonl").ends(2, "an option for confidence");
}

//! `structured eval`, and `--examples`.

use serde_json::{Value, json};

use crate::mock::{Asked, Mock, Reply};
use crate::run::asking;
use crate::sandbox::Sandbox;

const LABELS: &str = r#"{"id": 1, "prompt": "Ada is 36", "expected": {"name": "Ada", "age": 36}}
{"id": "b", "prompt": "Alan is 41", "expected": {"name": "Alan", "age": 41}}
{"prompt": "Grace <b>is</b> 85", "expected": {"name": "Grace", "age": 85}}
"#;
const EVAL: &str = "eval -s s.json --expected labels.jsonl";

fn turns<'a>(asked: &'a Asked, role: &str) -> Vec<&'a str> {
    let turns = asked.0["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == role);
    turns.map(|turn| turn["content"].as_str().unwrap()).collect()
}

/// A sandbox with the labels, and a run in which Ada is right, Alan's age is wrong, and Grace's fallback is her label.
fn after_a_batch() -> Sandbox {
    let mock = Mock::new(|asked| match asked.prompt() {
        "Ada is 36" => Reply::text(r#"{"name": "ADA ", "age": 36}"#),
        "Alan is 41" => Reply::text(r#"{"name": "Alan", "age": 14}"#),
        _ => Reply::text("no"),
    });
    let sandbox = asking(&mock);
    sandbox.write("labels.jsonl", LABELS).write("grace.json", r#"{"name": "Grace", "age": 85}"#);
    let ran =
        sandbox.run("batch -s s.json -o run.jsonl --max-attempts 1 --fallback grace.json labels.jsonl").ends(3, "");
    assert!(
        !ran.err.contains("not sent") && !mock.requests().iter().any(|asked| asked.0.to_string().contains("expected"))
    );
    sandbox
}

#[test]
fn a_batchs_output_is_scored_and_a_fallback_earns_nothing() {
    let sandbox = after_a_batch();
    let score = sandbox.run(&format!("{EVAL} run.jsonl --json")).ends(0, "").json();
    let keys = ["rows", "valid", "exact", "precision", "recall", "f1", "tokens_per_right_value"];
    assert_eq!(Value::from_iter(keys.map(|key| score[key].clone())), json!([3, 2, 1, 0.75, 0.5, 0.6, 15.0]));
    assert_eq!(score["fields"]["age"], json!({ "right": 1, "wrong": 1, "missing": 1, "invented": 0 }));
    assert_eq!(score["wrong_rows"][1]["id"], "row-3");

    let table = sandbox.run(&format!("{EVAL} run.jsonl --min-f1 0.6")).ends(0, "").out;
    assert!(table.starts_with("F1                      60.0%") && table.contains("age: 41 -> 14"), "{table}");
    assert_eq!(sandbox.run(&format!("{EVAL} run.jsonl --min-f1 0.61")).ends(1, "under --min-f1").out, table);
    sandbox.run(&format!("{EVAL} run.jsonl --min-f1 61")).ends(2, "from 0 to 1");
    sandbox.run(&format!("{EVAL} run.jsonl --ignore age --min-f1 0.8")).ends(0, "");
    sandbox.run(&format!("{EVAL} run.jsonl --ignore Age")).ends(2, "it has name, age");
}

#[test]
fn two_runs_are_compared_and_an_unfinished_one_is_scored_as_far_as_it_goes() {
    let sandbox = after_a_batch();
    let run = sandbox.read("run.jsonl");
    let ada = run.lines().find(|line| line.contains("ADA")).unwrap();
    sandbox.write("part.jsonl", format!("{ada}\n{}", &ada[..40]));
    let both = sandbox.run(&format!("{EVAL} part.jsonl run.jsonl --json")).ends(0, "miss all their facts: 2").json();
    assert_eq!((&both["runs"][0]["f1"], &both["runs"][1]["f1"]), (&json!(0.5), &json!(0.6)));
    let [f1, low, high] = ["f1", "low", "high"].map(|key| both["difference"][key].as_f64().unwrap());
    assert!((f1 - 0.1).abs() < 1e-9 && low < 0.0 && high > f1, "{both}");
    sandbox.run(&format!("{EVAL} labels.jsonl")).ends(2, "line 1 is not a result of `structured batch`");
    sandbox.write("labels.jsonl", LABELS.replace("\"id\": 1", "\"id\": 2").replace("\"id\": \"b\"", "\"id\": 1"));
    sandbox.run(&format!("{EVAL} run.jsonl")).ends(2, "has the id 1, but answers the prompt of the label 2");
}

#[test]
fn labels_are_read_as_people_save_them_and_each_mistake_has_its_line() {
    let sandbox = after_a_batch();
    let clean = sandbox.run(&format!("{EVAL} run.jsonl"));
    let saved =
        LABELS.replace('\n', "\r\n\r\n").replace("\"expected\"", "\"Expected\"").replace("\"id\": 1", "\"ID\": 1.0");
    sandbox.write("labels.jsonl", format!("\u{feff}{saved}"));
    assert_eq!(sandbox.run(&format!("{EVAL} run.jsonl")), clean);

    sandbox.write("labels.jsonl", LABELS.replace("41}", "\"41\"}").replace("{\"prompt", "{\"id\": 1, \"prompt"));
    let ran = sandbox.run(&format!("{EVAL} run.jsonl")).ends(2, "labels.jsonl:2: the label does not fit the contract");
    ran.ends(2, "expected.age: expected an integer").ends(2, "labels.jsonl:3: the id 1 is used twice");
}

#[test]
fn the_page_holds_text_as_text_and_overwrites_no_data() {
    let sandbox = after_a_batch();
    for _ in 0..2 {
        sandbox.run(&format!("{EVAL} run.jsonl --html page.html")).ends(0, "");
    }
    assert!(sandbox.read("page.html").contains("Grace &lt;b&gt;is&lt;/b&gt; 85"));
    let run = sandbox.read("run.jsonl");
    sandbox.run(&format!("{EVAL} --html run.jsonl run.jsonl")).ends(2, "not a page");
    assert_eq!(sandbox.read("run.jsonl"), run);
}

#[test]
fn run_and_batch_show_the_nearest_examples_but_never_the_row_itself() {
    let mock = Mock::replying(&[r#"{"name": "x", "age": 1}"#]);
    let sandbox = asking(&mock);
    sandbox.write("labels.jsonl", LABELS);
    sandbox.run("run -s s.json --examples labels.jsonl --shots 1 Alan?").ends(0, "");
    assert_eq!(turns(&mock.requests()[0], "user"), ["Alan is 41", "Alan?"]);
    assert_eq!(turns(&mock.requests()[0], "assistant"), [r#"{"name": "Alan", "age": 41}"#]);

    sandbox.run("batch -s s.json -o run.jsonl -c 1 --examples labels.jsonl labels.jsonl").ends(0, "");
    assert_eq!(turns(&mock.requests()[1], "user"), ["Alan is 41", "Grace <b>is</b> 85", "Ada is 36"]);

    sandbox.write("bad.jsonl", LABELS.replace("\"id\": 1,", "\"attachments\": [\"a.png\"],").replace("85}", "-1}"));
    sandbox
        .run("run -s s.json --examples bad.jsonl x")
        .ends(2, "bad.jsonl:1: an example is one")
        .ends(2, "bad.jsonl:3");
    sandbox.run("run -s s.json --shots 1 x").ends(2, "--examples");
    assert_eq!(mock.requests().len(), 4);
}

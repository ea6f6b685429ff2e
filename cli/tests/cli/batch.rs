//! `structured batch`

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::mock::{Asked, Mock, Reply};
use crate::run::{PERSON, asking};
use crate::sandbox::Sandbox;

const BATCH: &str = "batch -s s.json -o out.jsonl in.jsonl";

/// Names the person after the prompt, except that `never` is never valid and `late` needs a repair.
fn echo(asked: &Asked) -> Reply {
    let name = asked.prompt();
    let is_valid = name != "never" && (name != "late" || asked.is_repair());
    Reply::text(json!({ "name": name, "age": if is_valid { 1 } else { -1 } }))
}

fn rows(count: usize) -> String {
    (0..count).map(|id| json!({ "id": id, "prompt": format!("p{id}") }).to_string() + "\n").collect()
}

fn results(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.read("out.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_each_row_is_answered_once(sandbox: &Sandbox, count: usize) {
    let mut answers = Vec::from_iter(results(sandbox).iter().map(|line| (line["id"].as_u64(), line["data"].clone())));
    answers.sort_by_key(|(id, _)| *id);
    let expected = (0..count as u64).map(|id| (Some(id), json!({ "name": format!("p{id}"), "age": 1 })));
    assert!(answers == Vec::from_iter(expected), "{} lines for {count} rows", answers.len());
}

#[test]
fn ten_thousand_rows_survive_kills_and_only_those_in_flight_are_asked_twice() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", rows(10_000)).write("out.jsonl", "");
    let size = || sandbox.path("out.jsonl").metadata().unwrap().len();
    let kills = 8;
    for _ in 0..kills {
        let mut child = sandbox.command(BATCH).stderr(Stdio::null()).spawn().unwrap();
        let goal = size() + fastrand::u64(..200_000);
        while size() < goal {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(2));
        }
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    }
    sandbox.run(BATCH).ends(0, "kept from earlier runs");
    assert_each_row_is_answered_once(&sandbox, 10_000);
    assert!(mock.requests().len() <= 10_000 + kills * 8, "{}", mock.requests().len());
}

#[test]
fn every_row_gets_one_line_whatever_is_wrong_with_it() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    let lines = [
        "\u{feff}{\"ID\": 1, \"prompt\": \"late\"}",
        "",
        r#"{"id": "1", "messages": [{"role": "user", "content": "never"}]}"#,
        r#"{"id": 1, "prompt": "again"}"#,
        "{oops",
        r#"{"id": 5}"#,
        r#"{"prompt": "no id", "mine": true}"#,
    ];
    sandbox.write("in.jsonl", lines.join("\r\n"));
    let summary = sandbox.run(BATCH).ends(1, "3, the first on line 4: the id 1 is already used on line 1").err;
    for words in ["1: schema (1)", "age (2)", "60 in, 30 out"] {
        assert!(summary.contains(words), "{summary}");
    }
    sandbox.run(BATCH).ends(1, "3 (1 failed or degraded)");
    assert_eq!(mock.requests().len(), 6);
    let mut ended =
        Vec::from_iter(results(&sandbox).iter().map(|line| json!([line["id"], line["error"]["kind"]]).to_string()));
    ended.sort();
    let expected = r#"["1","invalid"] ["row-6",null] [1,null] [5,"input"] [null,"input"] [null,"input"]"#;
    assert_eq!(ended.join(" "), expected);
}

#[test]
fn a_degraded_row_is_marked_and_still_counts_on_resuming() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", r#"{"id": 1, "prompt": "never"}"#);
    sandbox.run(&format!("{BATCH} --fallback fallback.json")).ends(3, "degraded                1");
    sandbox.run(BATCH).ends(3, "kept");
    assert_eq!(results(&sandbox)[0]["degraded"], true);
    sandbox.run(&format!("{BATCH} --retry-failed")).ends(1, "");
    assert_eq!((results(&sandbox).len(), mock.requests().len()), (1, 6));
}

#[test]
fn a_line_cut_at_any_byte_is_asked_again() {
    let answer = r#"{"a":[12.5,-1,1e-7,true,null],"b":"é\u2028😀\n"}"#;
    let mock = Mock::replying(&[answer]);
    let sandbox = asking(&mock);
    let numbers = json!({ "type": "array", "items": { "type": ["number", "boolean", "null"] } });
    sandbox.write(
        "s.json",
        json!({ "type": "object", "properties": { "a": numbers, "b": { "type": "string" } } }).to_string(),
    );
    sandbox.write("in.jsonl", rows(2)).run(&format!("{BATCH} -c 1")).ends(0, "");
    let whole = sandbox.read("out.jsonl");
    for end in whole.find('\n').unwrap() + 1..whole.len() {
        sandbox.write("out.jsonl", &whole.as_bytes()[..end]).run(BATCH).ends(0, "");
        assert_eq!(sandbox.read("out.jsonl"), whole, "cut at {end}");
    }
}

#[test]
fn rows_that_a_proxy_turns_away_fail_alone() {
    for (status, concurrency) in [(403, 1), (404, 8), (403, 300)] {
        let mock = Mock::new(move |asked| match asked.prompt()[1..].parse::<u32>().unwrap() % 20 {
            0 => Reply::error(status, "blocked"),
            _ => Reply { delay: Duration::from_millis(concurrency), ..echo(asked) },
        });
        let sandbox = asking(&mock);
        for _ in 0..2 {
            sandbox
                .write("in.jsonl", rows(400))
                .run(&format!("{BATCH} -c {concurrency}"))
                .ends(1, "rows with no reply: 20.");
            let lines = results(&sandbox);
            assert_eq!((lines.len(), lines.iter().filter(|line| line["status"] == "generated").count()), (400, 380));
        }
        assert_eq!(mock.requests().len(), 420);

        // A run that was stopped has left such rows without a line, and they now come first.
        let is_kept = |line: &&Value| line["status"] == "generated" && line["id"].as_u64() < Some(300);
        let answers: String = results(&sandbox).iter().filter(is_kept).map(|line| format!("{line}\n")).collect();
        sandbox.write("out.jsonl", answers).run(BATCH).ends(1, "rows with no reply: 20.");
    }
}

#[test]
fn a_run_in_which_every_request_is_refused_stops_early() {
    let mock = Mock::new(|_| Reply::error(400, "unknown parameter"));
    asking(&mock).write("in.jsonl", rows(3000)).run(BATCH).ends(1, "rows with no reply: 3000");
    assert_eq!(mock.requests().len(), 50);
}

#[test]
fn a_line_goes_only_when_its_replacement_is_written_and_usage_adds_up() {
    let status = Arc::new(AtomicU16::new(0));
    let current = Arc::clone(&status);
    let mock = Mock::new(move |asked| match current.load(Ordering::SeqCst) {
        0 => Reply::text("{}"),
        200 => echo(asked),
        status => Reply::error(status, "no"),
    });
    let sandbox = asking(&mock);
    let retry = format!("{BATCH} --retry-failed");
    sandbox.write("in.jsonl", rows(20)).run(BATCH).ends(1, "");
    let paid_for = sandbox.read("out.jsonl");
    for (refusal, exit) in [(401, 2), (403, 2), (404, 2), (400, 1), (402, 1)] {
        status.store(refusal, Ordering::SeqCst);
        sandbox.run(&retry).ends(exit, "rows with no reply: 20");
        assert_eq!(sandbox.read("out.jsonl"), paid_for);
    }
    status.store(200, Ordering::SeqCst);
    sandbox.run(&retry).ends(0, "");
    assert_each_row_is_answered_once(&sandbox, 20);
    assert!(results(&sandbox).iter().all(|line| line["attempts"] == 4 && line["usage"]["input_tokens"] == 40));

    // A kill leaves both the old lines and the new.
    let answers = sandbox.read("out.jsonl");
    let asked = mock.requests().len();
    sandbox.write("out.jsonl", paid_for + &answers).run(&retry).ends(0, "");
    assert_eq!((sandbox.read("out.jsonl"), mock.requests().len()), (answers, asked));
}

#[test]
fn what_a_data_frame_writes_in_ids_and_unused_fields_does_not_fail_a_row() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    let lines = [
        r#"{"id": 0.0, "prompt": "p0"}"#,
        r#"{"id": 1, "prompt": "p1", "score": NaN, "system": NaN, "range": [-Infinity, "\"NaN\\"]}"#,
        r#"{"id": 2, "prompt": "p2", "serial": 123456789012345678901234, "more": {"a": 1e999, "a": 2}}"#,
    ];
    sandbox.write("in.jsonl", lines.join("\n")).run(BATCH).ends(0, "");
    assert_each_row_is_answered_once(&sandbox, 3);
    for unusable in [r#""id": 1.5"#, r#""id": 123456789012345678901234"#, r#""x": NaN, "prompt": "other""#] {
        sandbox
            .write("in.jsonl", format!(r#"{{"prompt": "a", {unusable}}}"#))
            .run(BATCH)
            .ends(2, "no line is a usable row");
    }
}

#[test]
fn an_output_that_does_not_belong_is_left_alone() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", rows(2)).run(BATCH).ends(0, "");
    let ours = sandbox.read("out.jsonl");
    let refuses = |output: &str, words| {
        sandbox.write("out.jsonl", output).run(BATCH).ends(2, words);
        assert_eq!(sandbox.read("out.jsonl"), output);
    };
    refuses("my notes", "not a result");
    refuses(&ours.replace("batch\":1", "batch\":2"), "later release");
    refuses(&ours.repeat(2), "repeats the id");
    sandbox.run("batch -s s.json -o ./in.jsonl in.jsonl").ends(2, "apart from the input");
    sandbox.write("in.jsonl", rows(1));
    refuses(&ours, "not in the input");
    sandbox.write("in.jsonl", rows(2).replace("p1", "edited"));
    refuses(&ours, "has changed since");
    sandbox.write("in.jsonl", rows(2)).write("s.json", PERSON.replace("40", "41"));
    refuses(&ours, "another schema");
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn a_second_run_on_one_output_is_refused() {
    let mock = Mock::new(|asked| Reply { delay: Duration::from_secs(600), ..echo(asked) });
    let sandbox = asking(&mock);
    // The torn line makes the first run replace the file, which must stay locked.
    sandbox.write("in.jsonl", rows(1)).write("out.jsonl", "{\"struct");
    let mut first = sandbox.command(BATCH).spawn().unwrap();
    while mock.requests().is_empty() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    let second = sandbox.run(BATCH);
    first.kill().and_then(|()| first.wait()).unwrap();
    second.ends(2, "another batch");
}

#[test]
fn bad_credentials_and_outages_stop_the_run_and_lose_no_row() {
    let status = Arc::new(AtomicU16::new(401));
    let current = Arc::clone(&status);
    let mock = Mock::new(move |asked| match current.load(Ordering::SeqCst) {
        200 => echo(asked),
        status => Reply::error(status, "no"),
    });
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", rows(200)).run(BATCH).ends(2, "rows with no reply: 200");
    assert!(mock.requests().len() <= 8 && results(&sandbox).is_empty());
    status.store(503, Ordering::SeqCst);
    sandbox.run(&format!("{BATCH} -c 50 --fallback fallback.json")).ends(1, "rows with no reply: 200");
    assert!((50..100).contains(&results(&sandbox).len()));
    status.store(200, Ordering::SeqCst);
    sandbox.run(BATCH).ends(0, "");
    assert_each_row_is_answered_once(&sandbox, 200);
}

#[test]
fn output_of_format_1_still_resumes_and_added_rows_are_asked() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", rows(3)).write("out.jsonl", include_str!("batch-format-1.jsonl"));
    sandbox.run(BATCH).ends(0, "kept from earlier runs  2");
    assert_each_row_is_answered_once(&sandbox, 3);
    assert_eq!(Vec::from_iter(mock.requests().iter().map(Asked::prompt)), ["p2"]);
}

#[test]
fn a_rows_system_message_and_attachments_are_sent_and_other_fields_are_named_once() {
    let mock = Mock::replying(&[crate::run::ADA]);
    let sandbox = asking(&mock);
    std::fs::create_dir(sandbox.path("in")).unwrap();
    let png = b"\x89PNG\r\n\x1a\n";
    sandbox.write("in/scan.png", png).write("private.png", png);
    let row = |system, path: &str| json!({ "prompt": "a", "system": system, "attachments": [path], "colour": 1 });
    let rows = |system| {
        let paths =
            ["scan.png", "../private.png", &sandbox.path("private.png").display().to_string()].map(String::from);
        paths.map(|path| row(system, &path).to_string()).join("\n")
    };
    let batch = "batch -s s.json -o out.jsonl in/rows.jsonl";
    let told = sandbox.write("in/rows.jsonl", rows("Be exact.")).run(batch).ends(1, "stays inside").err;
    assert_eq!((told.matches("colour").count(), mock.requests().len()), (1, 1), "{told}");
    let sent = mock.requests()[0].0.to_string();
    assert!(sent.contains("Be exact.") && sent.contains("data:image/png;base64,"), "{sent}");
    sandbox.write("in/rows.jsonl", rows("Be brief.")).run(batch).ends(2, "has changed since");
}

#[test]
fn a_model_that_does_not_exist_stops_the_run_at_once() {
    let mock = Mock::new(|_| Reply::error(404, "no such model"));
    let sandbox = asking(&mock);
    sandbox.write("in.jsonl", rows(100)).run(BATCH).ends(2, "check the name");
    assert_eq!((mock.requests().len() <= 8, sandbox.read("out.jsonl").as_str()), (true, ""));
}

#[test]
fn an_input_in_another_form_is_told_how_to_be_written() {
    let mock = Mock::new(echo);
    let sandbox = asking(&mock);
    let cases = [
        ("[\n  {\n    \"prompt\": \"a\"\n  }\n]\n", "line 1: found an array"),
        ("\n\n{\n  \"prompt\": \"a\"\n}\n", "line 3: the text ends before the JSON does at column 2; each line must"),
        ("id,prompt\n1,a\n", "each line must be a whole object"),
        (r#"{"messages": [{"role": "user", "content": " "}]}"#, "asks nothing"),
    ];
    for (input, words) in cases {
        sandbox.write("in.jsonl", input).run(BATCH).ends(2, words);
    }
    sandbox.write("in.jsonl", "\n").run(BATCH).ends(0, "the input has no rows");
    assert!(mock.requests().is_empty());
}

#[test]
#[ignore = "needs util-linux's `script` for a terminal"]
fn the_bar_is_drawn_before_the_first_reply() {
    let mock = Mock::new(|asked| Reply { delay: Duration::from_secs(2), ..echo(asked) });
    let sandbox = asking(&mock);
    let batch = sandbox.write("in.jsonl", rows(1)).command(BATCH);
    let mut terminal = std::process::Command::new("script");
    terminal.args(["-qec", &format!("{:?} {BATCH}", batch.get_program()), "typescript"]).current_dir(sandbox.path(""));
    terminal.envs(batch.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("TERM", "xterm");
    let screen = crate::sandbox::Ran::of(&mut terminal).ends(0, "").out;
    assert!(screen.contains("0/1 rows"), "{screen}");
}

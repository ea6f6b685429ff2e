//! Recording a provider, and replaying the file.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use structured_core::provider::Fault;
use structured_core::{Contract, Dialect, Error, Mode, Provider, Report, StructuredOutput};
use structured_providers::{Recorder, Replayer};
use tempfile::TempDir;

use crate::apis::{Api, Says};
use crate::calls::{GOOD, Rating, learner, streamed};
use crate::server::{Answer, KEY, Server};

/// Made by release 0.1. Never edit it: every later release must replay it as it is.
const VERSION_1: &str = include_str!("recording-v1.jsonl");

fn file(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recording.jsonl");
    fs::write(&path, content).unwrap();
    (folder, path)
}

fn rate(provider: &dyn Provider, prompt: &str) -> Result<(Rating, Report), Error> {
    Rating::complete(provider, prompt).backoff(Default::default()).with_report().blocking()
}

fn story((rating, report): (Rating, Report)) -> String {
    let attempts =
        report.attempts().iter().map(|attempt| (&attempt.model, attempt.mode, attempt.outcome, &attempt.raw));
    format!("{rating:?} {:?} {:?}", report.usage(), attempts.collect::<Vec<_>>())
}

#[test]
fn a_replay_repeats_repairs_and_aborted_streams_in_any_order_of_calls() {
    for mode in [Mode::Native, Mode::Tool] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/folder/recording.jsonl");
        let whole = |provider: &dyn Provider| story(rate(provider, "One.").unwrap());
        let stream =
            |provider: &dyn Provider| story(streamed(Rating::complete(provider, "Two.").with_report()).0.unwrap());

        let server = learner(Api::Anthropic, mode);
        let recorder = Recorder::create(&path, server.builder("anthropic:m").modes([mode]).connect().unwrap()).unwrap();
        let recorded = [stream(&recorder), whole(&recorder)];
        drop(server);
        assert!(fs::read_to_string(&path).unwrap().contains("dropped"));

        let replayer = Replayer::open(&path).unwrap();
        let second = whole(&replayer);
        assert_eq!([stream(&replayer), second], recorded);
    }
}

#[test]
fn a_replay_reads_replies_in_the_dialect_that_they_were_recorded_in() {
    let (_folder, path) = file("");
    let pairs = r#"{"value":[{"key":"tea","value":2}]}"#;
    let server = Server::always(Answer::json(200, Api::Chat.whole(Says::Text(pairs), "stop")));
    let provider = server.builder("vllm:m").dialect(Dialect { maps: false, ..Dialect::GEMINI }).connect().unwrap();
    let count =
        |provider: &dyn Provider| std::collections::BTreeMap::<String, u8>::complete(provider, "Count.").blocking();
    let recorded = count(&Recorder::create(&path, provider).unwrap()).unwrap();
    assert_eq!((recorded["tea"], count(&Replayer::open(&path).unwrap()).unwrap()), (2, recorded));
}

#[test]
fn a_recording_holds_no_key_and_no_prompt() {
    let (_folder, path) = file("");
    let server = Server::in_turn([
        Answer::json(500, Api::Chat.error(&format!("Dear diary {KEY}"))),
        Answer::json(200, Api::Chat.whole(Says::Text(&format!(r#"{{"stars":"{KEY}"}}"#)), "content_filter")),
    ]);
    rate(&Recorder::create(&path, server.provider("groq:m")).unwrap(), "Dear diary").unwrap_err();
    let recording = fs::read_to_string(&path).unwrap();
    assert!(
        recording.contains("[redacted]") && !recording.contains(KEY) && !recording.contains("diary"),
        "{recording}"
    );
}

#[test]
fn a_version_1_recording_replays_however_it_was_saved() {
    let windows = format!("\u{feff}\r\n{}\r\n", VERSION_1.replace('\n', "\r\n\r\n"));
    for content in [VERSION_1, &windows, VERSION_1.trim_end()] {
        let (_folder, path) = file(content);
        let replayer = Replayer::open(path).unwrap();
        let (rating, report) = rate(&replayer, "One.").unwrap();
        assert_eq!((rating.stars, report.attempts().len(), report.usage().total_tokens()), (4, 3, 20));
        assert_eq!(streamed(Rating::complete(&replayer, "Two.")).0.unwrap().stars, 4);
    }
}

#[test]
fn a_call_that_was_not_recorded_says_to_record_again() {
    let (_folder, path) = file(VERSION_1);
    let replayer = Replayer::open(path).unwrap();
    rate(&replayer, "One.").unwrap();
    let reworded = Rating::complete(&replayer, "Two.").system("Be harsh.").blocking().unwrap_err();
    for (error, words) in [(reworded, "no reply"), (rate(&replayer, "One.").unwrap_err(), "no more replies")] {
        assert!(error.to_string().contains(words) && error.to_string().contains("record again"), "{error}");
    }
}

#[test]
fn a_change_to_anything_that_the_model_sees_says_to_record_again() {
    let contract = |description: &str, example: u8| {
        let stars = json!({ "type": "integer", "description": description, "examples": [example] });
        Contract::from_schema(json!({ "type": "object", "properties": { "stars": stars } })).unwrap()
    };
    let ask = |provider: &dyn Provider, contract: Contract, temperature| {
        contract.complete(provider, "Rate it.").temperature(temperature).blocking()
    };
    let (_folder, path) = file("");
    let server = Server::always(Answer::json(200, Api::Chat.whole(Says::Text(GOOD), "stop")));
    ask(&Recorder::create(&path, server.provider("openai-chat:m")).unwrap(), contract("Stars.", 1), 0.0).unwrap();

    let replayer = Replayer::open(&path).unwrap();
    for (contract, temperature) in
        [(contract("Moons.", 1), 0.0), (contract("Stars.", 2), 0.0), (contract("Stars.", 1), 0.5)]
    {
        assert!(ask(&replayer, contract, temperature).unwrap_err().to_string().contains("record again"));
    }
    assert_eq!(ask(&replayer, contract("Stars.", 1), 0.0).unwrap(), json!({ "stars": 4 }));
}

#[test]
fn a_refused_schema_or_mode_replays_as_it_happened() {
    for words in ["Schema is too complex.", "response_format is not supported."] {
        let (_folder, path) = file("");
        let server = Server::new(move |seen| match seen.body.get("response_format") {
            Some(_) => Answer::json(400, json!({ "error": { "message": words } })),
            None => Api::Chat.answer(seen, Says::Text(GOOD), "stop"),
        });
        let recorded = rate(&Recorder::create(&path, server.provider("openai-chat:m")).unwrap(), "One.").unwrap();
        assert_eq!(recorded.1.attempts().len(), 2);
        assert_eq!(story(rate(&Replayer::open(&path).unwrap(), "One.").unwrap()), story(recorded));
    }
}

#[test]
fn a_file_that_cannot_be_replayed_names_the_cause() {
    for (content, words) in [
        (json!({ "structured_recording": 3 }).to_string(), "version 3"),
        (format!("{VERSION_1}<<<<<<< HEAD\n"), "line 7"),
        (String::new(), "line 1"),
    ] {
        let (_folder, path) = file(content);
        let error = Replayer::open(path).unwrap_err();
        assert!(error.fault == Fault::Configuration && error.message.contains(words), "{error}");
    }
    assert!(Replayer::open(Path::new("missing.jsonl")).unwrap_err().message.contains("missing.jsonl"));
}

#[test]
fn recording_replaces_a_recording_but_no_other_file() {
    let provider = || Server::always(Answer::json(500, json!({}))).provider("vllm:m");
    let (_folder, path) = file(VERSION_1);
    Recorder::create(&path, provider()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 1);

    let (_folder, path) = file("my notes");
    assert!(Recorder::create(&path, provider()).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "my notes");
}

//! What a call leaves in a trace.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use structured_core::provider::{Reply, Stop};
use structured_core::testing::Scripted;
use structured_core::{Call, StructuredOutput, Usage};
use tracing_subscriber::fmt::format::FmtSpan;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

type Counts = BTreeMap<String, u8>;

/// A line for each span as it closes: the attempts, then the call.
fn trace(call: Call<'_, Counts>) -> Vec<String> {
    let log = Log::default();
    let writer = log.clone();
    let subscriber =
        tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).with_writer(move || writer.clone()).finish();
    // With a single subscriber, tracing caches "nobody listens" for everyone when another thread's call comes first.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    drop(tracing::subscriber::with_default(subscriber, || call.blocking()));
    String::from_utf8(log.0.lock().unwrap().clone()).unwrap().lines().map(String::from).collect()
}

fn assert_has(line: &str, fields: &[&str]) {
    fields.iter().for_each(|field| assert!(line.contains(field), "no {field} in {line}"));
}

#[test]
fn each_cause_of_failure_can_be_counted_and_no_text_leaks() {
    let invalid = Reply::new(Stop::Complete, r#"{"SECRET":"SECRET"}"#).with_usage(Usage::new(30, 7));
    let provider = Scripted::new(["SECRET"])
        .then(invalid)
        .then(Reply::new(Stop::Truncated, "SECRET"))
        .then(Reply::new(Stop::Refused, "SECRET"))
        .model("m1");
    let lines = trace(Counts::complete(&provider, "SECRET").retry_truncated(99).prompt_version("v7"));
    let [syntax, schema, truncated, refused, call] = &lines[..] else { panic!("{lines:#?}") };
    assert_has(
        syntax,
        &[
            r#"error.type="syntax""#,
            r#"gen_ai.request.model="m1""#,
            "structured.mode=prompt",
            r#"gen_ai.operation.name="chat""#,
        ],
    );
    assert_has(
        schema,
        &[r#"error.type="schema""#, r#"codes="invalid_type""#, r#"paths="*""#, "gen_ai.usage.input_tokens=30"],
    );
    assert_has(truncated, &[r#"error.type="truncated""#]);
    assert_has(refused, &[r#"error.type="refused""#, "gen_ai.request.max_tokens=99"]);
    assert_has(call, &[r#"prompt.version="v7""#, "structured.attempts=4", r#"structured.outcome="refused""#]);
    assert!(!lines.concat().contains("SECRET"));
}

#[test]
fn the_provider_and_its_response_go_by_opentelemetrys_names() {
    let mut reply = Reply::new(Stop::Complete, "{}");
    reply.metadata.id = Some("resp_1".into());
    reply.metadata.model = Some("m-0101".into());
    reply.metadata.finish_reason = Some("stop".into());
    for (ours, standard) in [("openai-chat", "openai"), ("gemini", "gcp.gemini"), ("azure", "azure.ai.openai")] {
        let provider = crate::failover::Named::new(ours, Scripted::new([reply.clone()]));
        let fields = [r#"response.id="resp_1""#, r#"response.model="m-0101""#, "response.finish_reasons="];
        let attempt = trace(Counts::complete(&provider, "x")).remove(0);
        assert_has(&attempt, &fields);
        assert_has(&attempt, &[&format!("gen_ai.provider.name={standard:?}")]);
    }
}

#[test]
fn text_is_traced_only_on_request() {
    let lines = trace(Counts::complete(&Scripted::new([r#"{"tea":1}"#]), "Count the tea.").trace_content(true));
    assert_has(&lines[0], &["Count the tea.", r#"{\"tea\":1}"#, "structured.outcome=accepted"]);
}

//! `structured run`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use structured_core::{Attempt, AttemptOutcome, Delta, Deltas, Event, Evidence, Message, Report};

use crate::call_options::{self, Call, CallFactory};
use crate::exit::{CommandError, Exit};
use crate::result_body::{CallResult, ResultBody};
use crate::{files, json, runtime, stdout, terminal};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    options: call_options::Options,
    /// An image or a PDF to send with the prompt. May be repeated
    #[arg(short, long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Show the value on standard error as it arrives, unchecked
    #[arg(long)]
    stream: bool,
    /// Print the gateway's body: the value or the error, with every attempt and the tokens used
    #[arg(long)]
    json: bool,
    /// What to ask. `-` is standard input
    prompt: String,
    /// `-` sends standard input too, after the prompt
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true)]
    input: Option<String>,
}

impl Run {
    pub fn run(self) -> Result<Exit, CommandError> {
        let factory = CallFactory::new(self.options)?;
        let mut call = factory.call(messages(self.prompt, self.input, &self.attach, factory.needs_bare_text())?);
        if factory.has_parts() {
            call = call.on_progress(parts_progress());
        }
        if files::has_unread_input() {
            terminal::note("note: standard input is not read; to send it too, put `-` after the prompt");
        }
        let result =
            runtime::block_on(async { if self.stream { show_progress(call).await } else { Some(call.await) } })?;
        let body = ResultBody::from(result.ok_or_else(|| CommandError::failure("the stream ended with no result"))?);
        if self.json {
            stdout::print(serde_json::to_string(&body).map_err(CommandError::failure)?)?;
        } else if let Some(data) = body.data() {
            stdout::print(json::pretty(data))?;
        }
        if !self.json {
            note_evidence(&body);
        }
        note_failover(body.report());
        match body {
            ResultBody::Generated { .. } => Ok(Exit::Success),
            ResultBody::Degraded { error, .. } => {
                terminal::note(format_args!("degraded: this is the fallback, not an answer: {}", error.explain()));
                Ok(Exit::Degraded)
            }
            ResultBody::Failed(error) => Err(error.into()),
        }
    }
}

/// Reports each failover. Otherwise nobody would notice that the first model is always down.
fn note_failover(report: &Report) {
    let name = |attempt: &Attempt| format!("{}:{}", attempt.provider, attempt.model);
    for pair in report.attempts().windows(2) {
        let previous = name(&pair[0]);
        let next = name(&pair[1]);
        let why = match pair[0].outcome {
            AttemptOutcome::Accepted => continue,
            AttemptOutcome::Uncertain => "was not sure enough",
            _ => "gave no valid answer",
        };
        if previous != next && pair[0].part == pair[1].part {
            terminal::note(format_args!("note: {previous} {why}, so {next} was asked"));
        }
    }
}

/// Shows each field's confidence and place, or what a failed call had found.
fn note_evidence(body: &ResultBody) {
    if let Some(candidate) = body.report().candidate() {
        return terminal::note(format_args!("not accepted: {candidate}"));
    }
    for Evidence { path, source, confidence, .. } in body.report().fields() {
        let confidence = confidence.map(|confidence| format!("confidence {confidence:.3}"));
        let source = source.map(|span| format!("characters {} to {}", span.start, span.end));
        terminal::note(format_args!("{path}: {}", Vec::from_iter(confidence.into_iter().chain(source)).join(", ")));
    }
}

/// A line for each step that is done. On a terminal, each replaces the one before.
fn parts_progress() -> impl Fn(usize, usize) + Send + Sync {
    let is_terminal = std::io::stderr().is_terminal();
    let shown = Mutex::new(None);
    move |done, total| {
        if shown.lock().unwrap_or_else(PoisonError::into_inner).replace((done, total)) != Some((done, total)) {
            let end = if is_terminal && done < total { '\r' } else { '\n' };
            terminal::note_part(&format!("reading in parts: {done} of {total}{end}"));
        }
    }
}

fn messages(
    prompt: String,
    input: Option<String>,
    attachments: &[PathBuf],
    needs_bare_text: bool,
) -> Result<Vec<Message>, CommandError> {
    let read = |part: String| {
        let is_input = files::is_dash(Path::new(&part));
        let text = if is_input { files::text(Path::new(&part))? } else { part };
        let empty = if is_input { "the prompt is empty: standard input has nothing" } else { "the prompt is empty" };
        if text.trim().is_empty() { Err(CommandError::mistake(empty)) } else { Ok(text) }
    };
    let mut texts: Vec<_> = [prompt].into_iter().chain(input).map(read).collect::<Result<_, _>>()?;
    let instructions = (needs_bare_text && texts.len() > 1).then(|| Message::system(texts.remove(0)));
    let mut message = Message::user(texts.join("\n\n"));
    for path in attachments {
        message = message.attach(files::attachment(path)?);
    }
    Ok(instructions.into_iter().chain([message]).collect())
}

/// Shows a line for each field as it arrives.
async fn show_progress(call: Call<'_>) -> Option<CallResult> {
    let mut stream = call.stream();
    let mut deltas = Deltas::default();
    let mut is_line_open = false;
    let mut start_line = |text: &str| {
        terminal::note_part(if std::mem::replace(&mut is_line_open, true) { "\n" } else { "" });
        terminal::note_part(&terminal::escape(text).to_string());
    };
    loop {
        match stream.next().await? {
            Event::Progress(partial) => {
                for delta in deltas.update(&partial) {
                    match delta {
                        Delta::Set { path, value } => show_leaves(&path.to_string(), &value, &mut start_line),
                        Delta::Append { text, .. } => terminal::note_part(&terminal::escape(&text).to_string()),
                        _ => {}
                    }
                }
            }
            Event::Restart => start_line("(that attempt failed; asking again)"),
            Event::End(result) => {
                start_line("");
                return Some(result);
            }
            _ => {}
        }
    }
}

fn show_leaves(path: &str, value: &Value, show: &mut impl FnMut(&str)) {
    let parent = if path == "$" { "" } else { path };
    let dot = if parent.is_empty() { "" } else { "." };
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                show_leaves(&format!("{parent}{dot}{key}"), field, show);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                show_leaves(&format!("{parent}[{index}]"), item, show);
            }
        }
        Value::String(text) => show(&format!("{path}: {text}")),
        _ => show(&format!("{path}: {value}")),
    }
}

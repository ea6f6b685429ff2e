//! Everything that the library itself says to a model.

use std::fmt::Write;

use serde_json::Value;

use super::policy::LookUp;
use super::settings::{Settings, Step};
use crate::issue::{Defect, Stage};
use crate::message::{Message, Role};
use crate::provider::Mode;
use crate::text::shorten;

const MAX_FEEDBACK_ISSUES: usize = 20;
const MAX_FEEDBACK_BYTES: usize = 2000;
const MAX_ISSUE_CHARS: usize = 400;
/// The most of a failed output that is sent back.
pub(super) const MAX_RESENT_CHARS: usize = 100_000;

pub(super) const UNKNOWN_TOOL: &str = "there is no tool of this name";
pub(super) const TOO_MANY_CALLS: &str = "this was not run, since there were too many calls at once";
pub(super) const EARLY_ANSWER: &str = "give the answer again, now that you have the other calls' results";

/// The first of two phases, in which the model only looks things up for an answer of this `contract`.
pub(super) fn ask_for_look_ups(messages: &[Message], contract: &str) -> Vec<Message> {
    let task = format!(
        "Call the tools that you need, in order to answer later with JSON of this type:\n{contract}\n\n\
         Once you need no more of them, reply only: done"
    );
    let (mut conversation, rest) = with_instructions(messages, &[task]);
    conversation.extend_from_slice(rest);
    conversation
}

/// Adds what tools gave to the user's last turn, for a request that cannot hold the turns in which they were called.
pub(super) fn add_look_ups(conversation: &mut Vec<Message>, look_ups: &[LookUp]) {
    if look_ups.is_empty() {
        return;
    }
    conversation.extend(conversation.last().is_none_or(|last| last.role != Role::User).then(|| Message::user("")));
    let Some(last) = conversation.last_mut() else { return };
    last.content.push_str("\n\nThese look-ups have been made:");
    for LookUp { tool, arguments, result } in look_ups {
        let _ = write!(last.content, "\n{tool}({arguments}) gave {result}");
    }
}

/// The leading system messages, with `paragraphs` at their end, and the messages after them.
fn with_instructions<'m>(messages: &'m [Message], paragraphs: &[String]) -> (Vec<Message>, &'m [Message]) {
    let (system, rest) = messages.split_at(messages.iter().take_while(|message| message.role == Role::System).count());
    let mut conversation = system.to_vec();
    if !paragraphs.is_empty() {
        match conversation.last_mut() {
            Some(last) => last.content.extend(["\n\n", &paragraphs.join("\n\n")]),
            None => conversation.push(Message::system(paragraphs.join("\n\n"))),
        }
    }
    (conversation, rest)
}

/// The caller's conversation, with our instructions at the end of its leading system message.
pub(super) fn instruct(
    settings: &Settings,
    mode: Mode,
    contract: Option<&str>,
    examples: &[(String, Value)],
) -> Vec<Message> {
    let messages = &settings.messages;
    let mut paragraphs = Vec::from_iter(settings.step.as_ref().map(task).map(String::from));
    let tool = if settings.tools.is_empty() { "the tool" } else { "the tool for the answer" };
    match (contract, mode) {
        (Some(contract), Mode::Tool) => {
            paragraphs.push(format!("Answer by calling {tool} with JSON of this type:\n{contract}"))
        }
        (Some(contract), _) if !settings.tools.is_empty() => paragraphs
            .push(format!("Once you have looked up what you need, reply with only JSON of this type:\n{contract}")),
        (Some(contract), _) => paragraphs.push(format!("Reply with only JSON of this type:\n{contract}")),
        (None, Mode::Tool) => paragraphs.push(format!("Answer by calling {tool}.")),
        (None, _) => {}
    }
    // As turns, examples would show a tool's arguments as a plain reply.
    if mode == Mode::Tool {
        paragraphs.extend(
            examples.iter().map(|(input, output)| format!("Example input:\n{input}\nExample arguments:\n{output}")),
        );
    }
    let (mut conversation, rest) = with_instructions(messages, &paragraphs);
    if mode != Mode::Tool {
        conversation.extend(
            examples.iter().flat_map(|(input, output)| [Message::user(input), Message::assistant(spaced(output))]),
        );
    }
    conversation.extend_from_slice(rest);
    // The answers come from the user's text, so they stay out of the system's message.
    if let Some(Step::Dispute(fields)) = &settings.step
        && let Some(passages) = conversation.iter_mut().rfind(|message| message.role == Role::User)
    {
        passages.content.push_str("\n\nEarlier answers:");
        for (path, answers) in fields {
            let answers = Vec::from_iter(answers.iter().map(|answer| shorten(answer, MAX_ISSUE_CHARS)));
            let _ = write!(passages.content, "\n{path}: {}", answers.join(" or "));
        }
    }
    conversation
}

fn task(step: &Step) -> &'static str {
    match step {
        Step::Part(_) => {
            "The user's text is one part of a longer document. Give only what this part says. \
             Use null for a field that it does not give."
        }
        Step::Dispute(_) => {
            "The user's text has passages from a longer document, which led to different answers. \
             Give the answer that is right for the whole document."
        }
    }
}

/// One line with a space after each colon and comma, which small models imitate better than compact JSON.
pub(super) fn spaced(value: &Value) -> String {
    // A line break inside a string is escaped, so these are all between tokens.
    let pretty = format!("{value:#}").replace(",\n", ", \n");
    pretty.lines().map(|line| line.trim_start_matches(' ')).collect()
}

/// Whether a model that had seen the contract would hardly have made these mistakes.
pub(super) fn ignores_contract(defects: &[Defect]) -> bool {
    const CODES: &[&str] = &[
        "invalid_json",
        "malformed_output",
        "required",
        "unknown_field",
        "invalid_type",
        "invalid_enum",
        "no_matching_variant",
    ];
    defects.iter().any(|defect| defect.issue.stage < Stage::Business && CODES.contains(&defect.issue.code))
}

/// The issues, at the paths where the model wrote them, and the `contract` if it has to be shown.
pub(super) fn feedback(defects: &[Defect], contract: Option<&str>) -> String {
    let heading = contract.map(|contract| format!("The JSON must be of this type:\n{contract}\n\n"));
    let mut text = String::from("Fix these issues and send the whole JSON again:");
    for (listed, defect) in defects.iter().enumerate() {
        if listed == MAX_FEEDBACK_ISSUES || text.len() > MAX_FEEDBACK_BYTES {
            let _ = write!(text, "\nand {} more", defects.len() - listed);
            break;
        }
        let line = format!("{}: {}", defect.wire_path.as_ref().unwrap_or(&defect.issue.path), defect.issue.message);
        let _ = write!(text, "\n{}", shorten(&line, MAX_ISSUE_CHARS));
    }
    heading.unwrap_or_default() + &text
}

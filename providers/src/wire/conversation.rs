//! A request's messages, prepared for an adapter.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use structured_core::provider::{Fault, Format, ProviderError, Replay, Request, Tool, ToolStep};
use structured_core::{Attachment, Message, Mode, Role};

use super::json::Json;
use super::tool_call::{ToolCall, Turn};

/// The attachments that an API takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Media {
    None,
    Images,
    ImagesAndPdfs,
}

impl Media {
    /// Why `attachment` cannot be sent in a turn of `role`.
    fn problem(self, role: Role, attachment: &Attachment) -> Option<&'static str> {
        if role != Role::User {
            return Some("only a user's turn can have attachments");
        }
        match self {
            Self::None => Some("this provider takes no images or PDFs: send their text, or use another provider"),
            Self::Images if attachment.is_pdf() => {
                Some("this provider takes no PDFs: send their text or images of their pages, or use another provider")
            }
            Self::Images | Self::ImagesAndPdfs => None,
        }
    }
}

pub(super) struct Conversation<'a> {
    messages: &'a [Message],
    /// Each with how many messages come before it. The last may be a failed answer.
    steps: Vec<(usize, Step<'a>)>,
}

/// A turn in which the model called tools, and what answers each of its calls.
pub(super) struct Step<'a> {
    pub turn: Turn,
    pub results: Vec<CallResult<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct CallResult<'a> {
    pub content: &'a str,
    pub is_error: bool,
}

/// A tool that a request offers: one of the caller's, or the one that takes the answer.
pub(super) struct OfferedTool<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub schema: &'a Value,
    pub strict: bool,
}

pub(super) fn offered_tools(request: &Request) -> impl Iterator<Item = OfferedTool<'_>> {
    let Format { mode, name, schema, strict, .. } = &request.format;
    let description = Some("Give your answer by calling this tool once.");
    let answer = (*mode == Mode::Tool).then_some(OfferedTool { name, description, schema, strict: *strict });
    let own = request.tools.iter().map(|Tool { name, description, schema, strict, .. }| {
        let description = Some(description.as_str()).filter(|text| !text.is_empty());
        OfferedTool { name, description, schema, strict: *strict }
    });
    own.chain(answer)
}

impl<'a> Conversation<'a> {
    /// Fails on an attachment that would not reach the model.
    pub fn of(request: &'a Request, media: Media) -> Result<Self, ProviderError> {
        for message in &request.messages {
            for attachment in &message.attachments {
                if let Some(problem) = media.problem(message.role, attachment) {
                    return Err(ProviderError::new(Fault::BadRequest, problem));
                }
            }
        }
        let mut steps = Vec::from_iter(request.steps.iter().map(|step| (step.position, Step::of(step))));
        let mut messages = &request.messages[..];
        if let Some(replay) = &request.replay
            && let Some((history, failed)) = messages.get(..replay.history).zip(Step::failed(replay))
        {
            messages = history;
            steps.push((history.len(), failed));
        }
        Ok(Self { messages, steps })
    }

    /// The messages and the steps in their order, each as the adapter writes it.
    pub fn write<S: IntoIterator<Item = Json<'a>>>(
        self,
        message: impl Fn(&'a Message) -> Option<Json<'a>>,
        step: impl Fn(Step<'a>) -> S,
    ) -> Vec<Json<'a>> {
        let mut turns = Vec::new();
        let mut messages = self.messages.iter();
        for (position, own) in self.steps {
            let before = position.saturating_sub(self.messages.len() - messages.len());
            turns.extend(messages.by_ref().take(before).filter_map(&message));
            turns.extend(step(own));
        }
        turns.extend(messages.filter_map(message));
        turns
    }

    /// The instructions, for an API that takes them apart from the turns.
    pub fn system(&self) -> Option<Json<'a>> {
        let system = self.messages.iter().filter(|message| message.role == Role::System);
        match *system.map(|message| message.content.as_str()).collect::<Vec<_>>() {
            [] => None,
            [only] => Some(only.into()),
            ref several => Some(several.join("\n\n").into()),
        }
    }
}

impl<'a> Step<'a> {
    fn of(step: &'a ToolStep) -> Self {
        let mut turn = step.turn.as_ref().and_then(|turn| Turn::deserialize(turn).ok()).unwrap_or_default();
        // Servers refuse a past call whose arguments are not an object. Its result says what was wrong with them.
        for call in turn.calls.iter_mut().filter(|call| !call.arguments_value().is_object()) {
            call.arguments = "{}".into();
        }
        let results =
            step.calls.iter().map(|(_, result)| CallResult { content: &result.content, is_error: result.is_error });
        Self { turn, results: results.collect() }
    }

    /// `None` for a call whose arguments are not an object, which is then sent as plain text.
    fn failed(replay: &'a Replay) -> Option<Self> {
        let turn = Turn::deserialize(&replay.turn).ok()?;
        let is_sendable = !turn.calls.is_empty() && turn.calls.iter().all(|call| call.arguments_value().is_object());
        let results = vec![CallResult { content: &replay.feedback, is_error: true }; turn.calls.len()];
        is_sendable.then_some(Self { turn, results })
    }

    /// What answers each call, as the adapter writes it.
    pub fn results(&self, write: impl Fn(&ToolCall, CallResult<'a>) -> Json<'a>) -> Vec<Json<'a>> {
        self.turn.calls.iter().zip(&self.results).map(|(call, result)| write(call, *result)).collect()
    }
}

/// Whether an API that takes the instructions apart wants this message among its turns. It refuses an empty one.
pub(super) fn is_turn(message: &Message) -> bool {
    message.role != Role::System && !(message.content.trim().is_empty() && message.attachments.is_empty())
}

/// Moves the system messages into the first user's turn, for a model that takes none. False if there are none.
pub(crate) fn fold_instructions(request: &mut Request) -> bool {
    let system: Vec<_> = request.messages.extract_if(.., |message| message.role == Role::System).collect();
    if system.is_empty() {
        return false;
    }
    let mut removed = system.len();
    let instructions = Vec::from_iter(system.into_iter().map(|message| message.content)).join("\n\n");
    match request.messages.first_mut().filter(|first| first.role == Role::User) {
        Some(first) => first.content = format!("{instructions}\n\n{}", first.content),
        None => {
            request.messages.insert(0, Message::user(instructions));
            removed -= 1;
        }
    }
    let history = request.replay.as_mut().map(|replay| &mut replay.history);
    for position in request.steps.iter_mut().map(|step| &mut step.position).chain(history) {
        *position = position.saturating_sub(removed);
    }
    true
}

/// A turn as a list of parts: its attachments first, as the vendors advise, then its text.
pub(super) fn parts<'a>(
    message: &'a Message,
    attachment: impl Fn(&'a Attachment) -> Json<'a>,
    text: impl Fn(&'a str) -> Json<'a>,
) -> Json<'a> {
    let text = (!message.content.trim().is_empty()).then(|| text(&message.content));
    message.attachments.iter().map(attachment).chain(text).collect()
}

/// A turn as a plain string where that is enough, since every compatible server takes one.
pub(super) fn content<'a>(
    message: &'a Message,
    attachment: impl Fn(&'a Attachment) -> Json<'a>,
    text: impl Fn(&'a str) -> Json<'a>,
) -> Json<'a> {
    if message.attachments.is_empty() { (&message.content).into() } else { parts(message, attachment, text) }
}

pub(super) fn base64(attachment: &Attachment) -> String {
    BASE64_STANDARD.encode(&attachment.bytes)
}

pub(super) fn data_url(attachment: &Attachment) -> String {
    let mut url = format!("data:{};base64,", attachment.media_type);
    BASE64_STANDARD.encode_string(&attachment.bytes, &mut url);
    url
}

//! A request's messages, prepared for an adapter.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use structured_core::provider::{Fault, ProviderError, Request};
use structured_core::{Attachment, Message, Role};

use super::json::Json;
use super::tool_call::Turn;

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
    pub messages: &'a [Message],
    /// A failed tool call that follows the messages, and the feedback that answers it.
    pub repair: Option<(Turn, &'a str)>,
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
        let replayed = request.replay.as_ref().and_then(|replay| {
            let turn = Turn::deserialize(&replay.turn).ok()?;
            // Servers refuse a past call whose arguments are not an object, so such a call is sent as plain text.
            let sendable = !turn.calls.is_empty() && turn.calls.iter().all(|call| call.arguments_value().is_object());
            let messages = request.messages.get(..replay.history).filter(|_| sendable)?;
            Some(Self { messages, repair: Some((turn, replay.feedback.as_str())) })
        });
        Ok(replayed.unwrap_or(Self { messages: &request.messages, repair: None }))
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

    /// The other turns, without the empty ones that such APIs refuse.
    pub fn turns(&self) -> impl Iterator<Item = &'a Message> + use<'a> {
        self.messages.iter().filter(|message| {
            message.role != Role::System && !(message.content.trim().is_empty() && message.attachments.is_empty())
        })
    }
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
    if let Some(replay) = &mut request.replay {
        replay.history = replay.history.saturating_sub(removed);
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

//! What one line of a batch's input asks.

use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::{Map, Value};
use structured_core::{Attachment, Message, Role};

use super::fields::{self, take};
use crate::files;

/// The fields of a row that a batch uses.
pub(super) const FIELDS: [&str; 5] = ["id", "prompt", "messages", "system", "attachments"];

pub struct Row {
    pub line: u64,
    /// A string or an integer. Null only for a row that cannot be asked.
    pub id: Value,
    /// What to ask, or why the row is unusable.
    pub question: Result<Question, String>,
}

pub struct Question {
    /// From `prompt` or `messages`.
    pub turns: Vec<Message>,
    system: Option<Value>,
    attachments: Option<Value>,
    /// The names of the fields that are not sent.
    pub unused: Vec<String>,
}

/// What a row sends beside its turns.
pub struct Extras {
    pub system: Option<String>,
    pub attachments: Vec<Attachment>,
}

impl Row {
    pub fn parse(text: &[u8], line: u64, number: u64) -> Self {
        match fields::parse(text, &FIELDS).and_then(|mut fields| Ok((id(&mut fields, number)?, fields))) {
            Ok((id, fields)) => Self { line, id, question: Question::new(fields) },
            Err(problem) => Self { line, id: Value::Null, question: Err(problem) },
        }
    }
}

impl Question {
    pub(super) fn new(mut fields: Map<String, Value>) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Turn {
            role: Role,
            content: String,
            #[serde(flatten)]
            others: Map<String, Value>,
        }
        let mut unused = Vec::new();
        let turns = match (take(&mut fields, "prompt"), take(&mut fields, "messages")) {
            (Some(Value::String(prompt)), None) if !prompt.trim().is_empty() => vec![Message::user(prompt)],
            (Some(_), None) => return Err("`prompt` must be a string that is not blank".into()),
            (None, Some(turns)) => {
                let turns: Vec<Turn> = serde_json::from_value(turns).map_err(|error| format!("`messages`: {error}"))?;
                if turns.iter().all(|turn| turn.role == Role::System || turn.content.trim().is_empty()) {
                    return Err("`messages` asks nothing".into());
                }
                unused.extend(turns.iter().flat_map(|turn| turn.others.keys()).map(|key| format!("messages[].{key}")));
                turns.into_iter().map(|turn| Message::new(turn.role, turn.content)).collect()
            }
            _ => return Err("expected either `prompt` or `messages`".into()),
        };
        let system = take(&mut fields, "system");
        let attachments = take(&mut fields, "attachments");
        // A labelled row is a row too, and its label is known not to be sent.
        take(&mut fields, "expected");
        unused.extend(fields.into_iter().map(|(key, _)| key));
        Ok(Self { turns, system, attachments, unused })
    }

    pub(super) fn has_attachments(&self) -> bool {
        self.attachments.as_ref().is_some_and(|names| names.as_array().is_none_or(|names| !names.is_empty()))
    }

    /// Reads the attachments, which are in `folder`.
    pub fn extras(&self, folder: &Path) -> Result<Extras, String> {
        let system = match &self.system {
            None => None,
            Some(Value::String(text)) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
            Some(_) => return Err("`system` must be a string".into()),
        };
        let names = match &self.attachments {
            None => &[][..],
            Some(Value::Array(names)) => names,
            Some(name) => std::slice::from_ref(name),
        };
        let attachments: Vec<_> = names.iter().map(|name| attachment(name, folder)).collect::<Result<_, _>>()?;
        if !attachments.is_empty() && self.turns.iter().all(|turn| turn.role != Role::User) {
            return Err("`attachments` need a user's turn".into());
        }
        Ok(Extras { system, attachments })
    }

    /// The whole conversation. The attachments go with the last turn of the user.
    pub fn messages(self, folder: &Path) -> Result<Vec<Message>, String> {
        let Extras { system, attachments } = self.extras(folder)?;
        let mut messages = Vec::from_iter(system.map(Message::system).into_iter().chain(self.turns));
        if let Some(turn) = messages.iter_mut().rfind(|turn| turn.role == Role::User) {
            turn.attachments = attachments;
        }
        Ok(messages)
    }
}

/// Rows may come from someone else, so they can name no file outside `folder`, not even through a link.
fn attachment(name: &Value, folder: &Path) -> Result<Attachment, String> {
    let relative = Path::new(name.as_str().ok_or("`attachments` must be a list of paths")?);
    let outside = || format!("the attachment {name} must be a relative path that stays inside the input's folder");
    if !relative.components().all(|component| matches!(component, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let path = folder.join(relative).canonicalize().map_err(|error| format!("the attachment {name}: {error}"))?;
    if !path.starts_with(folder) {
        return Err(outside());
    }
    if !path.is_file() {
        return Err(format!("the attachment {name} is not a file"));
    }
    files::attachment(&path).map_err(|error| error.to_string())
}

pub(super) fn id(fields: &mut Map<String, Value>, number: u64) -> Result<Value, String> {
    match take(fields, "id") {
        None => Ok(format!("row-{number}").into()),
        Some(id) if id.is_string() || id.is_i64() || id.is_u64() => Ok(id),
        // A dataframe stores an integer column as floats if a value is missing, so `1.0` is accepted as `1`.
        Some(id) if let Some(whole) = id.as_f64().filter(|id| id.fract() == 0.0 && id.abs() < 9e15) => {
            Ok((whole as i64).into())
        }
        Some(_) => Err("`id` must be a string or an integer".into()),
    }
}

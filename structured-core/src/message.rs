//! The conversation that a call sends.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The application's instructions.
    System,
    /// The person or document that the model answers.
    User,
    /// The model.
    Assistant,
}

impl Role {
    /// Its name in JSON, such as `user`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// One turn of a conversation.
///
/// It goes to JSON and back as `{"role", "content"}`, with any `"attachments"` as `{"media_type", "data"}` in base64.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What is said.
    pub content: String,
    /// Images and PDFs that go with the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The content is the JSON of an earlier [answer](Self::answer).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_answer: bool,
}

impl Message {
    /// A turn by `role`.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), attachments: Vec::new(), is_answer: false }
    }

    /// The application's instructions.
    pub fn system(content: impl Into<String>) -> Self {
        Self::new(Role::System, content)
    }

    /// A user's turn.
    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    /// An earlier turn of the model.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Role::Assistant, content)
    }

    /// An earlier answer of the model. A call for the same type shows it in the form that the provider is asked for.
    ///
    /// # Errors
    ///
    /// If the value's `Serialize` fails.
    pub fn answer(value: &impl Serialize) -> Result<Self, serde_json::Error> {
        Ok(Self { is_answer: true, ..Self::assistant(serde_json::to_string(value)?) })
    }

    /// Adds an image or a PDF.
    #[must_use]
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}

/// An image or a PDF in a [`Message`].
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// Such as `image/png` or `application/pdf`.
    pub media_type: String,
    /// The file's content.
    #[serde(rename = "data", serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Arc<[u8]>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Arc::from).map_err(serde::de::Error::custom)
}

impl Attachment {
    const PDF: &str = "application/pdf";

    /// An image of the given media type, such as `image/png`.
    pub fn image(media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { media_type: media_type.into(), bytes: bytes.into() }
    }

    /// A PDF document.
    pub fn pdf(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { media_type: Self::PDF.into(), bytes: bytes.into() }
    }

    /// Whether this is a PDF rather than an image.
    pub fn is_pdf(&self) -> bool {
        self.media_type == Self::PDF
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Attachment({}, {} bytes)", self.media_type, self.bytes.len())
    }
}

/// What `complete` accepts: a string, which is one user turn, or any list of [`Message`].
#[derive(Clone, Debug)]
pub struct Messages(pub(crate) Vec<Message>);

macro_rules! messages_from {
    ($($source:ty => $convert:expr;)*) => {$(
        impl From<$source> for Messages {
            fn from(source: $source) -> Self {
                let convert: fn($source) -> Vec<Message> = $convert;
                Self(convert(source))
            }
        }
    )*};
}

messages_from! {
    &str => |text| vec![Message::user(text)];
    &String => |text| vec![Message::user(text)];
    String => |text| vec![Message::user(text)];
    Message => |message| vec![message];
    Vec<Message> => |list| list;
    &Vec<Message> => |list| list.clone();
    &[Message] => <[Message]>::to_vec;
}

impl<const N: usize> From<[Message; N]> for Messages {
    fn from(list: [Message; N]) -> Self {
        Self(list.into())
    }
}

impl<const N: usize> From<&[Message; N]> for Messages {
    fn from(list: &[Message; N]) -> Self {
        Self(list.to_vec())
    }
}

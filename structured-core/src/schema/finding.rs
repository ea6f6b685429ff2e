//! An issue at a place in the text. Paths are worked out later, and only if the value is refused.

use crate::json::View;
use crate::path::MAX_KEPT_KEY_CHARS;
use crate::text::shorten;

const MAX_MESSAGE_CHARS: usize = 2500;

/// An issue of the schema stage, before its path is worked out.
#[derive(Debug)]
pub(crate) struct Finding {
    /// The offset of the value.
    pub offset: usize,
    /// The key in that value that it is about, which may be absent.
    pub key: Option<String>,
    /// Where to point in the text.
    pub caret: usize,
    pub code: &'static str,
    pub message: String,
}

impl Finding {
    pub fn at(view: View<'_>, code: &'static str, message: String) -> Self {
        let message =
            if message.len() > MAX_MESSAGE_CHARS { shorten(&message, MAX_MESSAGE_CHARS).into() } else { message };
        Self { offset: view.offset(), key: None, caret: view.offset(), code, message }
    }

    pub fn too_complex(view: View<'_>) -> Self {
        Self::at(
            view,
            "too_complex",
            "checking this against the schema's patterns or alternatives would take too long".into(),
        )
    }

    pub fn at_key(object: View<'_>, key: &str, code: &'static str, message: String) -> Self {
        let caret = object.members().filter(|(name, _)| *name == key).last().map_or(object, |(_, value)| value.key());
        Self {
            key: Some(shorten(key, MAX_KEPT_KEY_CHARS).into()),
            caret: caret.offset(),
            ..Self::at(object, code, message)
        }
    }
}

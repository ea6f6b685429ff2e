//! Writes text that may come from a model or a file name, with terminal control characters escaped.

use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::path::Path;

/// Writes lines to standard error.
pub fn note(text: impl fmt::Display) {
    note_part(&lines(text));
}

/// Writes text that is already [`escape`] to standard error. If that fails, there is nowhere left to say so.
pub fn note_part(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `text` with each line escaped and ended.
pub fn lines(text: impl fmt::Display) -> String {
    text.to_string().split('\n').flat_map(|line| [escape(line).to_string(), "\n".into()]).collect()
}

/// `text` on one line, with its control characters spelled as in a JSON string, so that JSON keeps its meaning.
pub fn escape(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        for c in text.chars() {
            match c {
                '\n' => f.write_str("\\n")?,
                // The last two ranges reorder the text around them.
                '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    write!(f, "\\u{:04x}", u32::from(c))?;
                }
                c => f.write_char(c)?,
            }
        }
        Ok(())
    })
}

/// A file's name, on one line.
pub fn path(path: &Path) -> String {
    escape(&path.to_string_lossy()).to_string()
}

//! Writes text that may come from a model or a file name, with terminal control characters escaped.

use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::path::Path;

use crate::exit::CommandError;

/// Writes lines to standard output.
///
/// A reader that closes the pipe early, such as `head`, is not an error: the exit status still tells the result.
pub fn print(text: impl fmt::Display) -> Result<(), CommandError> {
    match io::stdout().write_all(lines(text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CommandError::mistake(format_args!("standard output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes lines to standard error.
pub fn note(text: impl fmt::Display) {
    note_part(&lines(text));
}

/// Writes text that is already [`escape`] to standard error. If that fails, there is nowhere left to say so.
pub fn note_part(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn lines(text: impl fmt::Display) -> String {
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

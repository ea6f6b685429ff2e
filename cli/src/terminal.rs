//! Writes text that may come from a model or a file name, so that it cannot drive the terminal.

use std::fmt;
use std::io::{self, Write};

/// Writes lines to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: impl fmt::Display) {
    let text = text.to_string();
    let lines: Vec<_> = text.split('\n').map(|line| format!("{}\n", plain(line))).collect();
    let _ = io::stderr().write_all(lines.concat().as_bytes());
}

/// `text` on one line, with its control characters spelled out.
pub fn plain(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        text.chars()
            .try_for_each(|c| if c.is_control() { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") })
    })
}

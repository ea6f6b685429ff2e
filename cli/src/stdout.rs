//! Writes results to standard output.

use std::fmt;
use std::io::{self, Write};

use crate::exit::CommandError;
use crate::terminal;

/// Writes lines to standard output.
///
/// A reader that closes the pipe early, such as `head`, is not an error: the exit status still tells the result.
pub fn print(text: impl fmt::Display) -> Result<(), CommandError> {
    match io::stdout().write_all(terminal::lines(text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CommandError::mistake(format_args!("standard output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}

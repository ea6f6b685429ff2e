//! How a command ends.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use structured_core::provider::{Fault, ProviderError};
use structured_core::{Error, ErrorKind};

use crate::terminal;

/// The exit status, in order of severity. A command with several results exits with the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    /// A fallback stands in for an answer.
    Degraded,
    /// Invalid data, or a failed call.
    Failure,
    /// A usage or set-up mistake.
    Mistake,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::Mistake => 2,
            Exit::Degraded => 3,
        })
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        // A 404 is a wrong model name or address.
        let is_set_up_fault = |cause: &ProviderError| cause.fault == Fault::Credentials || cause.status == Some(404);
        let is_mistake = matches!(error.kind(), ErrorKind::Configuration | ErrorKind::Contract)
            || error.provider_error().is_some_and(is_set_up_fault);
        if is_mistake { Self::Mistake } else { Self::Failure }
    }
}

/// Why a command cannot go on.
#[derive(Debug)]
pub struct CommandError {
    exit: Exit,
    message: String,
}

impl CommandError {
    /// A usage or set-up mistake.
    pub fn mistake(message: impl fmt::Display) -> Self {
        Self { exit: Exit::Mistake, message: message.to_string() }
    }

    /// A file that cannot be used, and why.
    pub fn file(path: &Path, problem: impl fmt::Display) -> Self {
        Self::mistake(format_args!("{}: {problem}", terminal::path(path)))
    }

    /// Invalid data, or a failed call.
    pub fn failure(message: impl fmt::Display) -> Self {
        Self { exit: Exit::Failure, message: message.to_string() }
    }

    /// Tells the user, and gives the status to exit with.
    pub fn report(self) -> Exit {
        terminal::note(format_args!("error: {}", self.message));
        self.exit
    }
}

impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        Self { exit: Exit::from(&error), message: error.explain() }
    }
}

impl From<ProviderError> for CommandError {
    fn from(error: ProviderError) -> Self {
        Error::from(error).into()
    }
}

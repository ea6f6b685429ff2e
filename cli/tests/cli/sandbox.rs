//! Runs the binary in a folder of its own, with none of the developer's keys or settings.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::mock::{MODEL, Mock};

pub struct Sandbox {
    folder: TempDir,
    model_url: Option<String>,
}

impl Sandbox {
    /// With no model.
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), model_url: None }
    }

    /// With `mock` as the default model.
    pub fn asking(mock: &Mock) -> Self {
        Self { model_url: Some(mock.url.clone()), ..Self::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_structured"));
        command.args(arguments.split(' ')).current_dir(self.folder.path()).env_clear().stdin(Stdio::null());
        // Windows cannot open a socket without it.
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        if let Some(url) = &self.model_url {
            command.env("LLAMACPP_BASE_URL", url).env("STRUCTURED_MODEL", MODEL);
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

/// A command that has ended.
#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Asserts the exit code, and that standard error holds `words`.
    #[track_caller]
    pub fn ends(self, code: i32, words: &str) -> Self {
        assert!(self.code == code && self.err.contains(words), "expected {code} and {words:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

//! The rows of a batch's input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use structured_core::{Limits, Message, Role, Stage, StructuredOutput};

use crate::exit::Stop;
use crate::files;
use crate::position::BYTE_ORDER_MARK;

/// A private copy of the input, which can be read twice even if it came down a pipe or is edited meanwhile.
pub struct Input(File);

pub struct Row {
    pub line: u64,
    /// A string or an integer. Null only for a row that cannot be asked.
    pub id: Value,
    /// What to ask, or why that cannot be told.
    pub messages: Result<Vec<Message>, String>,
}

impl Input {
    pub fn copy(path: &Path) -> Result<Self, Stop> {
        let mut source = files::open(path)?;
        let copy = tempfile::tempfile().and_then(|mut copy| io::copy(&mut source, &mut copy).map(|_| copy));
        copy.map(Self).map_err(|error| Stop::file(path, format_args!("no working copy can be made: {error}")))
    }

    /// A row for each line that is not blank, with one line in memory at a time.
    pub fn rows(&mut self) -> io::Result<impl Iterator<Item = io::Result<Row>>> {
        self.0.rewind()?;
        let (mut reader, mut rows) = (BufReader::new(&self.0), 0);
        let lines = std::iter::from_fn(move || next_line(&mut reader).transpose()).zip(1..);
        Ok(lines.filter(|(text, _)| !text.as_deref().is_ok_and(is_blank)).map(move |(text, line)| {
            rows += 1;
            Ok(Row::parse(&text?, line, rows))
        }))
    }
}

/// Of a line past the limit, just enough to show that it is.
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    reader.take(Limits::default().max_bytes as u64 + 1).read_until(b'\n', &mut text)?;
    if !text.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok((!text.is_empty()).then_some(text))
}

fn is_blank(text: &[u8]) -> bool {
    text.len() <= Limits::default().max_bytes && content(text).is_empty()
}

/// A line without what editors put around it.
pub fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

impl Row {
    fn parse(text: &[u8], line: u64, number: u64) -> Self {
        match fields(text).and_then(|mut fields| Ok((id(&mut fields, number)?, fields))) {
            Ok((id, fields)) => Self { line, id, messages: messages(fields) },
            Err(problem) => Self { line, id: Value::Null, messages: Err(problem) },
        }
    }
}

fn fields(text: &[u8]) -> Result<Map<String, Value>, String> {
    const FORM: &str = r#"each line must be a whole object, such as {"id": 1, "prompt": "..."}"#;
    let mut reader = Value::reader();
    match reader.push(text.strip_suffix(b"\n").unwrap_or(text)).and_then(|()| reader.finish()) {
        Ok(Value::Object(fields)) => Ok(fields),
        _ if content(text).starts_with(b"[") => Err(format!("found an array, but {FORM}; `jq -c '.[]'` converts one")),
        Ok(_) => Err(FORM.into()),
        Err(error) => Err(match error.issues().first() {
            // The reader sees this line alone, and so takes it for the first.
            Some(issue) if issue.stage == Stage::Syntax => {
                format!("{}; {FORM}", issue.message.replace("line 1, column", "column"))
            }
            Some(issue) => issue.to_string(),
            None => error.to_string(),
        }),
    }
}

/// Takes a field in any letter case, so that `ID` is not passed over as one of the user's own.
fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let value = fields.remove(name).or_else(|| {
        fields.iter_mut().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.take())
    });
    value.filter(|value| !value.is_null())
}

fn id(fields: &mut Map<String, Value>, number: u64) -> Result<Value, String> {
    match take(fields, "id") {
        None => Ok(format!("row-{number}").into()),
        Some(id) if id.is_string() || id.is_i64() || id.is_u64() => Ok(id),
        Some(_) => Err("`id` must be a string or an integer".into()),
    }
}

fn messages(mut fields: Map<String, Value>) -> Result<Vec<Message>, String> {
    #[derive(Deserialize)]
    struct Turn {
        role: Role,
        content: String,
    }
    match (take(&mut fields, "prompt"), take(&mut fields, "messages")) {
        (Some(Value::String(prompt)), None) if !prompt.trim().is_empty() => Ok(vec![Message::user(prompt)]),
        (Some(_), None) => Err("`prompt` must be a string that is not blank".into()),
        (None, Some(turns)) => match serde_json::from_value::<Vec<Turn>>(turns) {
            Ok(turns) if turns.iter().all(|turn| turn.role == Role::System || turn.content.trim().is_empty()) => {
                Err("`messages` asks nothing".into())
            }
            Ok(turns) => Ok(turns.into_iter().map(|turn| Message::new(turn.role, turn.content)).collect()),
            Err(error) => Err(format!("`messages`: {error}")),
        },
        _ => Err("expected either `prompt` or `messages`".into()),
    }
}

//! Reads the files that commands name. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use structured_core::{Attachment, Contract, Limits, SchemaOptions, StructuredOutput};

use crate::exit::CommandError;
use crate::json::{self, Json};
use crate::{position, schema, terminal};

/// The `--schema` option.
#[derive(clap::Args)]
pub struct Schema {
    /// The JSON Schema file
    #[arg(short, long, value_name = "FILE")]
    schema: PathBuf,
    #[command(flatten)]
    options: schema::CompileOptions,
}

impl Schema {
    pub fn contract(&self) -> Result<Contract, CommandError> {
        contract(&self.schema, self.options)
    }
}

pub fn contract(path: &Path, options: schema::CompileOptions) -> Result<Contract, CommandError> {
    let schema = strict_json(path, &text(path)?)?;
    let contract = SchemaOptions::from(options).compile(schema).map_err(|error| {
        CommandError::file(path, error.explain().replace("allow unknown keywords", "pass --allow-unknown-keywords"))
    })?;
    if let Some(warning) = schema::warning(&contract) {
        terminal::note(format_args!("warning: {} {}", terminal::path(path), terminal::escape(&warning)));
    }
    Ok(contract)
}

pub fn json(path: &Path) -> Result<Json, CommandError> {
    let text = text(path)?;
    strict_json(path, &text)?;
    json::parse(&text).map_err(|problem| CommandError::file(path, problem))
}

/// A repeated key or an integer that would be rounded is refused with its position, where `serde_json` would guess.
fn strict_json(path: &Path, text: &str) -> Result<Value, CommandError> {
    Value::from_json(text).map_err(|error| {
        let issues = position::locate(text.as_bytes(), &error);
        let lines: String = issues.iter().map(|issue| format!("\n  {}", issue.in_file(path))).collect();
        CommandError::mistake(format_args!("{} cannot be read as JSON{lines}", terminal::path(path)))
    })
}

pub fn text(path: &Path) -> Result<String, CommandError> {
    let text = String::from_utf8(bytes(path, Limits::default().max_bytes)?);
    let text = text.map_err(|_| CommandError::file(path, "the text is not valid UTF-8; save it as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

pub fn bytes(path: &Path, max: usize) -> Result<Vec<u8>, CommandError> {
    let too_large = || CommandError::file(path, format_args!("the file is over the limit of {} MiB", max >> 20));
    let size = path.metadata().ok().filter(|_| !is_dash(path)).map_or(0, |metadata| metadata.len());
    if size > max as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    open(path)?.take(max as u64 + 1).read_to_end(&mut bytes).map_err(|error| CommandError::file(path, error))?;
    if bytes.len() > max { Err(too_large()) } else { Ok(bytes) }
}

static IS_INPUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether a pipe or a file is on standard input, and no `-` has taken it.
pub fn has_unread_input() -> bool {
    // False for a terminal and the null device, and on systems that have no `/dev/stdin`.
    let is_data = std::fs::metadata("/dev/stdin").is_ok_and(|input| is_pipe(&input) || input.len() > 0);
    is_data && !IS_INPUT_TAKEN.load(Ordering::Relaxed)
}

#[cfg(unix)]
fn is_pipe(file: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::FileTypeExt;
    file.file_type().is_fifo() || file.file_type().is_socket()
}

#[cfg(not(unix))]
fn is_pipe(_: &std::fs::Metadata) -> bool {
    false
}

/// Detects the media type from the content, because providers refuse a file whose type is stated wrongly.
pub fn attachment(path: &Path) -> Result<Attachment, CommandError> {
    const MAX_BYTES: usize = 64 << 20;
    let bytes = bytes(path, MAX_BYTES)?;
    match infer::get(&bytes).map(|kind| kind.mime_type()) {
        Some("application/pdf") => Ok(Attachment::pdf(bytes)),
        Some(media_type) if media_type.starts_with("image/") => Ok(Attachment::image(media_type, bytes)),
        _ => Err(CommandError::file(path, "only images and PDFs can be attached; put text in the prompt")),
    }
}

pub fn open(path: &Path) -> Result<Box<dyn Read>, CommandError> {
    if !is_dash(path) {
        return Ok(Box::new(File::open(path).map_err(|error| CommandError::file(path, error))?));
    }
    if IS_INPUT_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(CommandError::mistake("`-` is given twice, but standard input can be read only once"));
    }
    Ok(Box::new(io::stdin()))
}

pub fn is_dash(path: &Path) -> bool {
    path == "-"
}

//! Reads the files that commands name. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use structured_core::{Contract, Limits, StructuredOutput};

use crate::exit::Stop;
use crate::{position, schema, terminal};

/// The `--schema` option.
#[derive(clap::Args)]
pub struct Schema {
    /// The JSON Schema file
    #[arg(short, long, value_name = "FILE")]
    schema: PathBuf,
}

impl Schema {
    pub fn contract(&self) -> Result<Contract, Stop> {
        contract(&self.schema)
    }
}

pub fn contract(path: &Path) -> Result<Contract, Stop> {
    let contract = schema::compile(json(path)?).map_err(|problem| Stop::file(path, problem))?;
    // That is a valid schema, but more often it is a data file in the schema's place.
    if schema::accepts_anything(&contract) {
        terminal::note(format_args!("warning: {} accepts any JSON value; is it the schema?", terminal::path(path)));
    }
    Ok(contract)
}

/// Strict JSON. A repeated key or a number that would be rounded is refused, where `serde_json` would guess.
pub fn json(path: &Path) -> Result<Value, Stop> {
    let text = text(path)?;
    Value::from_json(&text).map_err(|error| {
        let issues = position::locate(text.as_bytes(), &error);
        let lines: String = issues.iter().map(|issue| format!("\n  {}", issue.in_file(path))).collect();
        Stop::mistake(format_args!("{} cannot be read as JSON{lines}", terminal::path(path)))
    })
}

pub fn text(path: &Path) -> Result<String, Stop> {
    let text = String::from_utf8(bytes(path, Limits::default().max_bytes)?);
    let text = text.map_err(|_| Stop::file(path, "the text is not valid UTF-8; save it as UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

pub fn bytes(path: &Path, max: usize) -> Result<Vec<u8>, Stop> {
    let too_large = || Stop::file(path, format_args!("the file is over the limit of {} MiB", max >> 20));
    let size = path.metadata().ok().filter(|_| !is_standard(path)).map_or(0, |metadata| metadata.len());
    if size > max as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    open(path)?.take(max as u64 + 1).read_to_end(&mut bytes).map_err(|error| Stop::file(path, error))?;
    if bytes.len() > max { Err(too_large()) } else { Ok(bytes) }
}

pub fn open(path: &Path) -> Result<Box<dyn Read>, Stop> {
    static IS_INPUT_TAKEN: AtomicBool = AtomicBool::new(false);
    if !is_standard(path) {
        return Ok(Box::new(File::open(path).map_err(|error| Stop::file(path, error))?));
    }
    if IS_INPUT_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(Stop::mistake("`-` is given twice, but standard input can be read only once"));
    }
    Ok(Box::new(io::stdin()))
}

pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

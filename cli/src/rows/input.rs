//! The lines of a file, with one in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use structured_core::Limits;

use super::line::content;
use super::row::Row;
use crate::exit::CommandError;
use crate::files;

/// A private copy of the input, which can be read twice even if it came down a pipe or is edited meanwhile.
pub struct Input {
    copy: File,
    /// Where its attachments are: beside it, or in the working folder if it is standard input.
    pub folder: PathBuf,
}

pub struct Line {
    /// With its line break, if it has one.
    pub text: Vec<u8>,
    pub number: u64,
    /// Its place among the lines that are not blank, from 1.
    pub row: u64,
}

impl Input {
    pub fn copy(path: &Path) -> Result<Self, CommandError> {
        let mut source = files::open(path)?;
        let copy = tempfile::tempfile().and_then(|mut copy| io::copy(&mut source, &mut copy).map(|_| copy));
        let copy =
            copy.map_err(|error| CommandError::file(path, format_args!("no working copy can be made: {error}")))?;
        let folder = Path::new(".").join(path.parent().unwrap_or(path)).canonicalize();
        Ok(Self { copy, folder: folder.map_err(|error| CommandError::file(path, error))? })
    }

    pub fn rows(&self) -> io::Result<impl Iterator<Item = io::Result<Row>>> {
        Ok(self.lines()?.map(|line| line.map(|line| Row::parse(&line.text, line.number, line.row))))
    }

    /// Each line that is not blank.
    pub fn lines(&self) -> io::Result<impl Iterator<Item = io::Result<Line>>> {
        (&self.copy).rewind()?;
        let mut reader = BufReader::new(&self.copy);
        let mut rows = 0;
        let lines = std::iter::from_fn(move || next_line(&mut reader).transpose()).zip(1..);
        Ok(lines.filter(|(text, _)| !text.as_deref().is_ok_and(is_blank)).map(move |(text, number)| {
            rows += 1;
            Ok(Line { text: text?, number, row: rows })
        }))
    }
}

/// The next line. One over the size limit is cut to the limit plus one byte, so that parsing rejects it.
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

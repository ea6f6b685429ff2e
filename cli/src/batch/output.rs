//! The output file, which is also the only record of what has been done.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::record::{self, Record};
use crate::rows::line::content;
use crate::terminal;

/// Locked for as long as it is open. The system drops the lock if the process is killed.
pub struct Output {
    file: File,
    /// With links resolved, so that replacing the file does not replace a link.
    path: PathBuf,
}

impl Output {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("the output must be an ordinary file, so that a run can be resumed"));
        }
        // Not in append mode, in which Windows cannot lock a file. The lock makes this the only writer.
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let is_locked = match file.try_lock() {
            // Another run may have replaced the file between our opening and locking it.
            Ok(()) => Handle::from_file(file.try_clone()?)? == Handle::from_path(path)?,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(error)) => return Err(error),
        };
        if !is_locked {
            return Err(io::Error::other("another batch is writing to this file"));
        }
        Ok(Self { file, path: path.canonicalize()? })
    }

    /// Removes a half-written last line and the records for which `keep` is false, and leaves the file ready for
    /// appending.
    ///
    /// Nothing is changed if a line is not a record, or if `keep` fails.
    pub fn retain(&mut self, mut keep: impl FnMut(Record) -> Result<bool, String>) -> io::Result<()> {
        let mut dropped = Vec::new();
        let mut is_ended = true;
        self.each_line(|number, line| {
            is_ended = line.ends_with(b"\n");
            let is_kept = match content(line) {
                [] => Ok(false),
                text if !is_ended && Record::is_half_written(text) => Ok(false),
                text => record::parse(text).map_err(|what| format!("{what}; name another output")).and_then(&mut keep),
            };
            let refuse = |problem| io::Error::other(format!("line {number} {problem} (the file is unchanged)"));
            if !is_kept.map_err(refuse)? {
                dropped.push(number);
            }
            Ok(())
        })?;
        if dropped.is_empty() && is_ended { Ok(()) } else { self.replace_without(&dropped) }
    }

    /// Swaps in a whole new file, so that a kill at any moment leaves the old one or the new.
    fn replace_without(&mut self, dropped: &[u64]) -> io::Result<()> {
        let replacement = NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        let file = replacement.as_file();
        let mut writer = BufWriter::new(file);
        self.each_line(|number, line| match dropped.binary_search(&number) {
            Ok(_) => Ok(()),
            Err(_) => writer.write_all(&[content(line), b"\n"].concat()),
        })?;
        writer.into_inner()?.sync_all()?;
        file.set_permissions(self.file.metadata()?.permissions())?;
        file.lock()?;
        self.file = replacement.persist(&self.path)?;
        Ok(())
    }

    fn each_line(&mut self, mut visit: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        self.file.rewind()?;
        let mut reader = BufReader::new(&self.file);
        let mut line = Vec::new();
        let mut number = 0;
        while reader.read_until(b'\n', &mut line)? > 0 {
            number += 1;
            visit(number, &line)?;
            line.clear();
        }
        Ok(())
    }

    /// Writes a line without buffering, so that it survives if the process is killed.
    pub fn append(&mut self, line: &impl Serialize) -> io::Result<()> {
        self.file.write_all(format!("{}\n", terminal::escape(&serde_json::to_string(line)?)).as_bytes())
    }

    pub fn close(self) -> io::Result<()> {
        self.file.sync_all()
    }
}

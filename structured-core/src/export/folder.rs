//! An export as a folder of files.

use std::path::Path;
use std::{fs, io};

use super::emitter::HEADER;
use super::{Bundle, Export, Omission, json_schema, typescript, zod};
use crate::error::{Error, ErrorKind};

/// The name and the text of each file.
type Files = [(&'static str, String); 5];

impl Export {
    /// Writes these files into `folder`, and gives what the Zod schemas leave to the server.
    ///
    /// |File|Holds|
    /// |---|---|
    /// |`types.ts`|[`typescript`](Self::typescript)|
    /// |`schemas.ts`|[`zod`](Self::zod)|
    /// |`schema.json`|[`json_schema`](Self::json_schema)|
    /// |`structured.ts`|the types of issues, errors, outcomes and stream deltas|
    /// |`check.ts`|`check(schema, value)`, which gives Zod's issues in the server's form|
    ///
    /// A file that is up to date is not touched, and neither is any other file.
    ///
    /// # Errors
    ///
    /// As for [`typescript`](Self::typescript). Also [`ErrorKind::Configuration`] if the folder cannot be written,
    /// or has a file of one of these names that is not an export. Nothing is overwritten then.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<Omission>, Error> {
        let folder = folder.as_ref();
        let (files, omissions) = self.files()?;
        let stale = stale(folder, files)?;
        fs::create_dir_all(folder).map_err(|cause| failure(folder, cause))?;
        for (name, text) in stale {
            fs::write(folder.join(name), text).map_err(|cause| failure(&folder.join(name), cause))?;
        }
        Ok(omissions)
    }

    /// The files in `folder` that [`write`](Self::write) would change.
    pub(crate) fn stale_files(&self, folder: &Path) -> Result<Vec<&'static str>, Error> {
        Ok(stale(folder, self.files()?.0)?.into_iter().map(|(name, _)| name).collect())
    }

    fn files(&self) -> Result<(Files, Vec<Omission>), Error> {
        let bundle = Bundle::new(&self.roots)?;
        let schemas = zod::module(&bundle)?;
        let files = [
            ("types.ts", typescript::module(&bundle)?.text),
            ("schemas.ts", schemas.text),
            ("schema.json", json_schema::document(&bundle)?.text),
            ("structured.ts", format!("{HEADER}\n\n{}", include_str!("frontend/structured.ts"))),
            ("check.ts", format!("{HEADER}\n\n{}", include_str!("frontend/check.ts"))),
        ];
        Ok((files, schemas.omissions))
    }
}

fn stale(folder: &Path, files: Files) -> Result<Vec<(&'static str, String)>, Error> {
    let mut stale = Vec::new();
    for (name, text) in files {
        let path = folder.join(name);
        let found = match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            found => found.map_err(|cause| failure(&path, cause))?,
        };
        if !found.is_empty() && !found.contains(HEADER.trim_start_matches("// ")) {
            return Err(failure(&path, "it is not an export, so it is left alone; export to a folder of its own"));
        }
        // Git and editors change line endings, and may add a byte-order mark.
        if !found.trim_start_matches('\u{feff}').lines().eq(text.lines()) {
            stale.push((name, text));
        }
    }
    Ok(stale)
}

fn failure(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Configuration, format!("cannot export to {}: {cause}", path.display()))
}

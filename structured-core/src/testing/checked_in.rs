//! Assertions that what is checked in still matches the types.

use std::path::Path;
use std::{fs, io};

use crate::contract::{Contract, SchemaOptions};
use crate::export::Export;
use crate::shape::Shape;

/// The variable that lets an assertion write its files.
const UPDATE: &str = "STRUCTURED_UPDATE";

fn may_update() -> bool {
    std::env::var_os(UPDATE).is_some_and(|value| value == "1")
}

/// Asserts that `folder` holds what [`Export::write`] would write. With `STRUCTURED_UPDATE=1` it writes the files.
///
/// # Panics
///
/// If a file is missing or out of date, or the export fails.
#[track_caller]
pub fn assert_exported(export: &Export, folder: impl AsRef<Path>) {
    let folder = folder.as_ref();
    let stale = if may_update() { export.write(folder).map(|_| Vec::new()) } else { export.stale_files(folder) };
    match stale {
        Ok(stale) if stale.is_empty() => {}
        Ok(stale) => panic!(
            "out of date in {}: {}\nrun this test with {UPDATE}=1 to write them",
            folder.display(),
            stale.join(", ")
        ),
        Err(error) => panic!("{error}"),
    }
}

/// Asserts that the contract of `T` is still the one that its version was recorded with.
///
/// The record is a JSON Schema in `folder`, such as `Ticket.v2.json`. With `STRUCTURED_UPDATE=1` a version that has
/// no record gets one. A record is never overwritten: delete it to change a version that was never released.
///
/// # Panics
///
/// If the contract changed without a new version, with each change and whom it breaks. Also if the version has no
/// record.
#[track_caller]
pub fn assert_versioned<T: Shape>(folder: impl AsRef<Path>) {
    let contract = T::compiled().as_ref().map_err(ToString::to_string);
    if let Err(problem) = contract.and_then(|contract| compare_with_record(contract, folder.as_ref())) {
        panic!("{problem}");
    }
}

fn compare_with_record(contract: &Contract, folder: &Path) -> Result<(), String> {
    let name = contract.name();
    let version = contract.version();
    let schema = contract.schema();
    let path = folder.join(format!("{name}.v{version}.json"));
    let unusable = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    let text = match fs::read_to_string(&path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(unusable(&cause)),
        Err(_) if may_update() => {
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, format!("{schema:#}\n")));
            return written.map_err(|cause| unusable(&cause));
        }
        Err(_) => {
            return Err(unusable(&format!("this version has no record; run this test with {UPDATE}=1 to write it")));
        }
        Ok(text) => text,
    };
    let record: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| unusable(&cause))?;
    if record.get("$comment") == schema.get("$comment") {
        return Ok(());
    }
    // Both go through JSON Schema, so that what it cannot hold does not show up as a change.
    let options = SchemaOptions::default().allow_unknown_keywords(true);
    let [old, new] = [record, schema].map(|schema| options.compile(schema).map_err(|cause| unusable(&cause)));
    let mut changes: Vec<_> = old?.diff(&new?).iter().map(|change| format!("\n  {change}")).collect();
    if changes.is_empty() {
        changes.push("\n  something that JSON Schema does not show, such as `trim`".into());
    }
    Err(format!(
        "`{name}` changed, but is still version {version}:{}\nkeep the old type as `previous` and raise `version`; if version {version} was never released, delete {}",
        changes.concat(),
        path.display()
    ))
}

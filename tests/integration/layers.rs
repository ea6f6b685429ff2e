//! Imports point one way. docs/architecture.md explains the layers.

use std::fs;
use std::path::{Path, PathBuf};

/// The top-level modules of the core. Each may import only from those before it.
const CORE: &[&str] = &[
    "work",
    "text",
    "path",
    "issue",
    "message",
    "patch",
    "field",
    "json",
    "schema",
    "provider",
    "report",
    "error",
    "reader",
    "lowering",
    "pipeline",
    "evidence",
    "rules",
    "incremental",
    "call",
    "contract",
    "shape",
    "version",
    "output",
    "tool",
    "builtin",
    "export",
    "diff",
    "labels",
    "eval",
    "testing",
    "bounds",
    "private",
];

const PROVIDERS: &[&str] = &["environment", "error", "wire", "local", "prefix", "recording", "http", "connect"];

/// The modules of the embedded model.
const LOCAL: &[&str] = &[
    "error",
    "caller",
    "sampler",
    "source",
    "network",
    "vocabulary",
    "chat_template",
    "lark",
    "grammar",
    "cursor",
    "votes",
    "null_choice",
    "number_guard",
    "generation",
    "model",
    "worker",
];

#[test]
fn the_providers_import_one_way() {
    assert_eq!(upward_imports("providers/src", &[], PROVIDERS), [""; 0]);
    assert_eq!(upward_imports("providers/src", &["local"], LOCAL), [""; 0]);
}

#[test]
fn the_core_imports_one_way() {
    assert_eq!(upward_imports("structured-core/src", &[], CORE), [""; 0]);
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for code in [
        "use crate::call::Call;",
        "use crate::{\n    issue::{Issue, Stage},\n    call::Call,\n};",
        "use super::super::call;",
        "fn new() -> crate::call::Call {}",
        "macro_rules! call { () => { $crate::call::Call } }",
    ] {
        assert!(imports(code, &["reader", "de"], &[]).contains(&"call".into()), "{code}");
    }
    assert_eq!(imports("/// [`Call`](crate::Call)\nuse super::Limits;", &["reader", "de"], &[]), ["reader"]);
}

/// Each import that breaks the order of `layers`, which are the modules directly inside `parent`.
///
/// A name that `parent` only re-exports counts too, since it hides which layer it comes from.
fn upward_imports(source: &str, parent: &[&str], layers: &[&str]) -> Vec<String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(source);
    let mut found = Vec::new();
    for file in rust_files(&source.join(parent.join("/"))) {
        let relative = file.strip_prefix(&source).unwrap().with_extension("");
        let module: Vec<_> = relative.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        let Some(own) = module.get(parent.len()).filter(|own| **own != "lib") else { continue };
        let position = layers.iter().position(|layer| layer == own).unwrap_or_else(|| panic!("`{own}` has no layer"));
        for target in imports(&fs::read_to_string(&file).unwrap(), &module, parent) {
            if !layers[..=position].contains(&&*target) {
                found.push(format!("{} imports `{target}`", relative.display()));
            }
        }
    }
    found
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| rust_files(&entry.unwrap().path())).collect();
    }
    Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.into()))
}

/// For each `crate::` or `super::` path in the `code` of `module`, the item directly inside `parent` that it leads to.
fn imports(code: &str, module: &[&str], parent: &[&str]) -> Vec<String> {
    // In a unit test `super` is the file itself, and a test may use anything.
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String =
        code.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, " "]).collect();
    let starts = code.match_indices("crate::").chain(code.match_indices("super::")).map(|(start, _)| start);
    let mut targets = Vec::new();
    for path in starts.filter(|start| !code[..*start].ends_with("::")).flat_map(|start| expand(&code[start..])) {
        let mut absolute = module.to_vec();
        for segment in path.split("::") {
            match segment {
                "crate" => absolute.clear(),
                "super" => absolute.truncate(absolute.len() - 1),
                name => absolute.push(name),
            }
        }
        targets.extend(absolute.strip_prefix(parent).and_then(<[_]>::first).map(ToString::to_string));
    }
    targets
}

/// The path that `code` starts with, or one path for each entry of its `{...}`.
fn expand(code: &str) -> Vec<String> {
    let (prefix, rest) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap());
    if !(prefix.ends_with("::") && rest.starts_with('{')) {
        return vec![prefix.into()];
    }
    let mut paths = Vec::new();
    let mut depth = 0;
    for (offset, character) in rest.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth == 0 {
            break;
        }
        if depth == 1 && "{,".contains(character) {
            let entries = expand(rest[offset + 1..].trim_start()).into_iter().filter(|entry| !entry.is_empty());
            paths.extend(entries.map(|entry| format!("{prefix}{entry}")));
        }
    }
    paths
}

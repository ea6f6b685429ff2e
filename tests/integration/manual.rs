//! The manual's examples are compiled, and a reader sees the same code as the compiler.

use std::fs;
use std::path::Path;

use structured_tests::PAGES;

use crate::NONE;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// The README and each page in `docs/`, by its path from the root.
fn pages() -> Vec<String> {
    let names = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = names.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    docs.chain(["README.md".into()]).collect()
}

/// Whether rustdoc compiles a fence with this label. It takes one that names no language for Rust.
fn is_rust(label: &str) -> bool {
    let first_word = label.trim().split([',', ' ']).next().unwrap_or_default();
    ["", "rust", "no_run", "should_panic", "compile_fail", "ignore"].contains(&first_word)
}

/// The numbers of the lines that rustdoc hides. Other Markdown renderers show them, with their `#`.
fn hidden_lines(page: &str) -> Vec<usize> {
    let mut hidden = Vec::new();
    let mut open_fence = None;
    for (number, line) in (1..).zip(page.lines().map(str::trim)) {
        if let Some(label) = line.strip_prefix("```") {
            open_fence = if open_fence.is_some() { None } else { Some(label) };
        } else if open_fence.is_some_and(is_rust) && line.split_whitespace().next() == Some("#") {
            hidden.push(number);
        }
    }
    hidden
}

#[test]
fn no_example_has_a_hidden_line() {
    let mut places = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(root().join(&page)).unwrap();
        places.extend(hidden_lines(&text).iter().map(|number| format!("{page}:{number}")));
    }
    assert_eq!(places, NONE, "write these lines as visible code, with a `fn main` if the example needs one");
}

#[test]
fn every_page_is_a_doctest() {
    let missing: Vec<_> = pages().into_iter().filter(|page| !PAGES.contains(&page.as_str())).collect();
    assert_eq!(missing, NONE, "add these to `pages!` in tests/src/lib.rs");
}

#[test]
fn headings_attributes_and_shell_comments_are_not_hidden_lines() {
    let page =
        "# Title\n```sh\n# comment\n```\n```rust,no_run\n#[test]\n  # fn f() {}\n#\n```\n# Next\n```\n# f();\n```";
    assert_eq!(hidden_lines(page), [7, 8, 12]);
}

//! What the tests share: types of every shape, generators of JSON, and the corpus.
//!
//! The manual's pages are included here, so that `cargo test` compiles and runs their examples.

pub mod corpus;
pub mod fuzz;
pub mod generate;
pub mod schemas;
pub mod types;

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    batches: "docs/batches.md",
    readme: "README.md",
    frontends: "docs/frontends.md",
    versions: "docs/versions.md",
    attributes: "docs/attributes.md",
    calls: "docs/calls.md",
    rules: "docs/rules.md",
    schemas_page: "docs/schemas.md",
    streaming: "docs/streaming.md",
    testing: "docs/testing.md",
    local: "docs/local.md",
    providers: "docs/providers.md",
}

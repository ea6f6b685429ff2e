//! What the tests share: types of every shape, generators of JSON, and the corpus.
//!
//! The manual's pages are included here, so that `cargo test` compiles and runs their examples.

pub mod corpus;
pub mod fuzz;
pub mod generate;
pub mod schemas;
pub mod types;

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        /// The pages whose examples are doctests, by their paths from the root of the repository.
        pub const PAGES: &[&str] = &[$($path),*];

        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*
    };
}

pages! {
    readme: "README.md",
    accuracy: "docs/accuracy.md",
    architecture: "docs/architecture.md",
    attributes: "docs/attributes.md",
    batches: "docs/batches.md",
    benchmarks: "docs/benchmarks.md",
    calls: "docs/calls.md",
    cli: "docs/cli.md",
    evidence: "docs/evidence.md",
    frontends: "docs/frontends.md",
    gateway: "docs/gateway.md",
    guide: "docs/guide.md",
    local: "docs/local.md",
    long_documents: "docs/long-documents.md",
    providers: "docs/providers.md",
    rules: "docs/rules.md",
    schemas_page: "docs/schemas.md",
    service: "docs/service.md",
    streaming: "docs/streaming.md",
    testing: "docs/testing.md",
    versions: "docs/versions.md",
}

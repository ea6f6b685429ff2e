//! Rewrites a contract into what a provider can take.

mod dialect;

pub use dialect::Dialect;

//! Rewrites a contract into what a provider can take, and a reply back into the contract's own form.

mod cache;
mod capacity;
mod encode;
mod explain;
mod plan;
mod raise;
mod unions;
mod wire;

pub(crate) use cache::Compiled;
pub use explain::Enforcement;
pub(crate) use explain::unchecked;
pub(crate) use plan::Plan;
pub(crate) use raise::Raiser;
pub(crate) use wire::Wire;

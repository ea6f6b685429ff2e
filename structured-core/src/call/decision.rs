use std::future::ready;
use std::pin::Pin;

use crate::rules::{Verdict, Violation};

pub(super) type PendingViolations<'a> = Pin<Box<dyn Future<Output = Vec<Violation>> + Send + 'a>>;

/// A [`Verdict`], or a future of one. `M` tells the two apart, and is always inferred.
#[diagnostic::on_unimplemented(message = "expected `bool` or `Result<(), Violation>`, or a `Send` future of one")]
pub trait Decision<'a, M> {
    #[doc(hidden)]
    fn pending(self, code: &'static str) -> PendingViolations<'a>;
}

impl<'a, V: Verdict> Decision<'a, ()> for V {
    fn pending(self, code: &'static str) -> PendingViolations<'a> {
        Box::pin(ready(self.violations(code)))
    }
}

impl<'a, F: Future<Output: Verdict> + Send + 'a> Decision<'a, ((),)> for F {
    fn pending(self, code: &'static str) -> PendingViolations<'a> {
        Box::pin(async move { self.await.violations(code) })
    }
}

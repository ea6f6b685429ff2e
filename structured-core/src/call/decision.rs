use std::future::ready;
use std::pin::Pin;

use crate::rules::{Verdict, Violation};

pub(super) type PendingViolations<'a> = Pin<Box<dyn Future<Output = Vec<Violation>> + Send + 'a>>;

/// A [`Verdict`], or a future of one. `M` tells the two apart, and is always inferred. It is sealed.
#[diagnostic::on_unimplemented(message = "expected `bool` or `Result<(), Violation>`, or a `Send` future of one")]
pub trait Decision<'a, M>: sealed::Sealed<M> {
    #[doc(hidden)]
    fn pending(self, code: &'static str) -> PendingViolations<'a>;
}

mod sealed {
    use super::Verdict;

    pub trait Sealed<M> {}

    impl<V: Verdict> Sealed<()> for V {}
    impl<F: Future<Output: Verdict>> Sealed<((),)> for F {}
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

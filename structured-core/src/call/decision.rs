//! What the caller's checks may give.

use std::future::ready;
use std::pin::Pin;

use crate::error::Source;
use crate::rules::{Verdict, Violation};

/// A check's violations, or the error that kept it from deciding.
type Findings = Result<Vec<Violation>, Source>;

pub(super) type PendingViolations<'a> = Pin<Box<dyn Future<Output = Findings> + Send + 'a>>;

/// A [`Verdict`], a `Result` of one and any error, or a future of either. `M` tells them apart, and is always inferred.
/// It is sealed.
#[diagnostic::on_unimplemented(
    message = "expected `bool`, `Result<(), Violation>` or `Result<bool, E>`, or a `Send` future of one"
)]
pub trait Decision<'a, M>: sealed::Sealed<M> {
    #[doc(hidden)]
    fn pending(self, code: &'static str) -> PendingViolations<'a>;
}

mod sealed {
    use super::{Findings, Source, Verdict};

    /// A decision that has been made.
    pub trait Settled<M> {
        fn findings(self, code: &'static str) -> Findings;
    }

    impl<V: Verdict> Settled<()> for V {
        fn findings(self, code: &'static str) -> Findings {
            Ok(self.violations(code))
        }
    }

    impl<V: Verdict, E: Into<Source>> Settled<Source> for Result<V, E> {
        fn findings(self, code: &'static str) -> Findings {
            self.map(|verdict| verdict.violations(code)).map_err(Into::into)
        }
    }

    pub trait Sealed<M> {}

    impl<S: Settled<M>, M> Sealed<(M,)> for S {}
    impl<F: Future<Output: Settled<M>>, M> Sealed<[M; 1]> for F {}
}

use sealed::Settled;

impl<'a, S: Settled<M>, M> Decision<'a, (M,)> for S {
    fn pending(self, code: &'static str) -> PendingViolations<'a> {
        Box::pin(ready(self.findings(code)))
    }
}

impl<'a, F: Future<Output: Settled<M>> + Send + 'a, M> Decision<'a, [M; 1]> for F {
    fn pending(self, code: &'static str) -> PendingViolations<'a> {
        Box::pin(async move { self.await.findings(code) })
    }
}

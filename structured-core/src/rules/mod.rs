//! The business stage: rules that run on the typed value, with a trusted context.

mod grounding;
mod violation;

use std::borrow::Borrow;

pub use grounding::grounded;
pub use violation::{Verdict, Violation};

use crate::error::Error;
use crate::issue::{Defect, MAX_ISSUES, Stage};
use crate::patch::Patch;
use crate::path::Segment;

/// A type whose rules can run with the context `C`. A type that needs no context has this for every `C`.
#[diagnostic::on_unimplemented(
    message = "the rules of `{Self}` cannot run with the context `{C}`",
    note = "if it has a `context`, give the type around it the same `#[structured(context = ...)]`",
    note = "otherwise derive `StructuredOutput` for it, or mark the field `#[structured(opaque)]`"
)]
pub trait Rules<C: ?Sized = ()> {
    /// Adds each violation to `scope`. Without a context, only the rules that need none run.
    #[doc(hidden)]
    fn check(&self, _context: Option<&C>, _scope: &mut Scope) {}
}

/// The context of a type that needs none, which is `()`.
#[diagnostic::on_unimplemented(
    message = "this type's rules need a context of type `{Self}`",
    label = "use the `_with` form, such as `complete_with` or `from_json_with`, and pass the context"
)]
pub trait NoContext: Sync + 'static {
    /// The empty context.
    #[doc(hidden)]
    fn none() -> &'static Self;
}

impl NoContext for () {
    fn none() -> &'static Self {
        &()
    }
}

/// Collects violations. A path is built on the way out, and only for a violation.
#[derive(Debug, Default)]
pub struct Scope(Vec<Violation>);

impl Scope {
    /// Runs `check` on something one step further in. A `step` of `None` adds nothing to the path.
    #[inline]
    pub fn within(&mut self, step: impl Fn() -> Option<Segment>, check: impl FnOnce(&mut Self)) {
        self.amend(check, |path| drop(path.splice(..0, step())));
    }

    /// Runs `check` on something that no path leads to, and reports its violations here.
    #[inline]
    pub fn in_place(&mut self, check: impl FnOnce(&mut Self)) {
        self.amend(check, Vec::clear);
    }

    /// Runs `check` under the JSON `keys` that lead to a field or a variant.
    #[inline]
    pub fn under(&mut self, keys: &[&'static str], check: impl FnOnce(&mut Self)) {
        self.amend(check, |path| drop(path.splice(..0, keys.iter().map(|key| Segment::from(*key)))));
    }

    /// Runs `check`, and changes the path of each violation that it adds. Around a check that does nothing, this
    /// compiles to nothing, so a type without rules pays for no walk.
    #[inline(always)]
    fn amend(&mut self, check: impl FnOnce(&mut Self), change: impl Fn(&mut Vec<Segment>)) {
        let known = self.0.len();
        if known < MAX_ISSUES {
            check(self);
        }
        if self.0.len() > known {
            for violation in self.0.iter_mut().skip(known) {
                change(&mut violation.path);
            }
        }
    }

    /// Runs one `rule`. A field that it names in Rust's spelling is given its JSON name from `renames`.
    pub fn rule<T: ?Sized, C: Copy, M>(
        &mut self,
        rule: impl Rule<T, C, M>,
        value: &T,
        context: Option<C>,
        renames: &[(&str, &'static str)],
    ) {
        let known = self.0.len();
        rule.run(value, context, self);
        for violation in &mut self.0[known..] {
            if let Some(Segment::Field(name)) = violation.path.first_mut()
                && !renames.iter().any(|(_, json)| name == json)
                && let Some((_, json)) = renames.iter().find(|(rust, _)| name == rust)
            {
                *name = (*json).into();
            }
        }
    }
}

/// A function that can be a rule on a `T`. `C` is the reference to the context, which suits a `&dyn Trait` too.
/// `M` tells the forms apart.
#[diagnostic::on_unimplemented(
    message = "this cannot be a rule on `{T}` with the context `{C}`",
    note = "a rule is `fn(&Value) -> Result<(), Violation>`, or `fn(&Value, &Context)` on a type with that `context`"
)]
pub trait Rule<T: ?Sized, C: Copy, M> {
    /// Adds its violations to `scope`.
    fn run(self, value: &T, context: Option<C>, scope: &mut Scope);
}

impl<F, T, U, C, M, V> Rule<T, C, fn(&U, M) -> V> for F
where
    F: Fn(&U) -> V,
    T: Subject<U, M> + ?Sized,
    U: ?Sized,
    C: Copy,
    V: Verdict,
{
    fn run(self, value: &T, _: Option<C>, scope: &mut Scope) {
        value.each(scope, &|subject, scope| scope.0.extend(self(subject).violations("rejected")));
    }
}

impl<F, T, U, C, M, V> Rule<T, C, (fn(&U, M) -> V, ())> for F
where
    F: Fn(&U, C) -> V,
    T: Subject<U, M> + ?Sized,
    U: ?Sized,
    C: Copy,
    V: Verdict,
{
    fn run(self, value: &T, context: Option<C>, scope: &mut Scope) {
        let Some(context) = context else { return };
        value.each(scope, &|subject, scope| scope.0.extend(self(subject, context).violations("rejected")));
    }
}

/// Lets a rule on `U` run on a field that is a `U`, or an option, a patch or a list of them.
pub trait Subject<U: ?Sized, M> {
    /// Calls `visit` on each `U`.
    fn each(&self, scope: &mut Scope, visit: &dyn Fn(&U, &mut Scope));
}

impl<T: Borrow<U> + ?Sized, U: ?Sized> Subject<U, ()> for T {
    fn each(&self, scope: &mut Scope, visit: &dyn Fn(&U, &mut Scope)) {
        visit(self.borrow(), scope);
    }
}

impl<T: Subject<U, M>, U: ?Sized, M> Subject<U, (M,)> for Option<T> {
    fn each(&self, scope: &mut Scope, visit: &dyn Fn(&U, &mut Scope)) {
        if let Some(value) = self {
            value.each(scope, visit);
        }
    }
}

impl<T: Subject<U, M>, U: ?Sized, M> Subject<U, (M,)> for Patch<T> {
    fn each(&self, scope: &mut Scope, visit: &dyn Fn(&U, &mut Scope)) {
        if let Self::Set(value) = self {
            value.each(scope, visit);
        }
    }
}

impl<T: Subject<U, M>, U: ?Sized, M> Subject<U, (M,)> for Vec<T> {
    fn each(&self, scope: &mut Scope, visit: &dyn Fn(&U, &mut Scope)) {
        for (index, item) in self.iter().enumerate() {
            scope.within(|| Some(index.into()), |scope| item.each(scope, visit));
        }
    }
}

/// The business issues of `value`.
#[inline]
pub(crate) fn check<T: Rules<C>, C: ?Sized>(value: &T, context: Option<&C>) -> Vec<Defect> {
    let mut scope = Scope::default();
    value.check(context, &mut scope);
    if scope.0.is_empty() { Vec::new() } else { defects(scope.0, Stage::Business) }
}

pub(crate) fn defects(violations: Vec<Violation>, stage: Stage) -> Vec<Defect> {
    violations.into_iter().take(MAX_ISSUES).map(|violation| violation.into_defect(stage)).collect()
}

/// Takes a `result` of the schema stage through the business stage.
#[inline]
pub(crate) fn apply<T: Rules<C>, C: ?Sized>(mut result: Result<T, Error>, context: Option<&C>) -> Result<T, Error> {
    if let Ok(value) = &result {
        let defects = check(value, context);
        if !defects.is_empty() {
            result = Err(Error::invalid(defects));
        }
    }
    result
}

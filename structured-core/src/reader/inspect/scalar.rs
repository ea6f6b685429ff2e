//! Strings, numbers and enum values.

use std::ops::ControlFlow;

use super::{Fit, Inspector, wording};
use crate::json::{Identity, Num, Tag, Token, View};
use crate::schema::{Enum, Number, Precision, Text, TextBreach};
use crate::work;

impl Inspector<'_> {
    pub(super) fn text(&mut self, rule: &Text, view: View<'_>) -> Fit {
        let written = view.string().unwrap_or_default();
        let text = rule.normalise(written);
        work::spend(written.len() / 256);
        if !view.is_done() {
            return rule.breach_of_prefix(text).map_or(Fit::Yes, |breach| self.text_breach(rule, &breach, view));
        }
        let mut fit = Fit::Yes;
        let _ = rule.check(text, |breach| {
            fit = self.text_breach(rule, &breach, view);
            self.flow(fit)
        });
        fit.min(self.trim_to(text, view))
    }

    /// Has the string at `view` replaced by `text`, if that is only a part of it.
    fn trim_to(&mut self, text: &str, view: View<'_>) -> Fit {
        let written = view.string().unwrap_or_default();
        if text.len() == written.len() {
            return Fit::Yes;
        }
        let token = view.token();
        let start = token.low() + written.find(text).unwrap_or(0);
        self.edit(view, Token::pair(token.tag, view.offset(), start, start + text.len()))
    }

    fn flow(&self, fit: Fit) -> ControlFlow<()> {
        if self.is_settled(fit) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    #[cold]
    fn text_breach(&mut self, rule: &Text, breach: &TextBreach<'_>, view: View<'_>) -> Fit {
        self.record(|| wording::text_breach(rule, breach, view))
    }

    pub(super) fn any_scalar(&mut self, view: View<'_>) -> Fit {
        match view.token().tag {
            Tag::Float | Tag::Huge => self.number(&Number::new(Precision::Json), view),
            _ => Fit::Yes,
        }
    }

    pub(super) fn number(&mut self, rule: &Number, view: View<'_>) -> Fit {
        let Some(mut number) = view.number() else { return Fit::Yes };
        let mut fit = Fit::Yes;
        let mut written = None;
        if let Num::Float(float) = number {
            match rule.convert(float, view) {
                Err(loss) => return self.record(|| wording::precision_loss(rule, &loss, view)),
                Ok(Some(integer)) => {
                    number = integer.number().unwrap_or(number);
                    fit = self.edit(view, integer);
                }
                // An untyped number may be passed on as it was written.
                Ok(None) => written = (rule.precision == Precision::Json).then(|| view.literal()),
            }
        }
        work::spend(rule.multiples.len());
        let _ = rule.check(number, written, |breach| {
            fit = self.record(|| wording::number_breach(rule, &breach, number, view));
            self.flow(fit)
        });
        fit
    }

    pub(super) fn enum_value(&mut self, choices: &Enum, view: View<'_>) -> Fit {
        let text = view.string().map(|written| choices.normalise(written));
        let fits = match text {
            Some(text) if view.is_done() => work::spend(work::of_reading(text)) && choices.has_string(text),
            Some(prefix) => {
                choices.values.iter().filter_map(|value| value.as_str()).any(|value| value.starts_with(prefix))
            }
            None if !view.is_done() => true,
            None => {
                work::spend(view.weight());
                choices.has(&Identity::of(view)) && !(view.index..view.end()).any(|index| is_rounded(view.to(index)))
            }
        };
        if !fits {
            return self.fail(view, "invalid_enum", || format!("expected {}", wording::one_of(&choices.values)));
        }
        // An enum of integers is an integer type, so `1.0` has to reach serde as `1`.
        match (view.token().tag, text) {
            (Tag::Float, _) if choices.is_whole => self.number(&Number::new(Precision::Integer), view),
            (_, Some(text)) if view.is_done() => self.trim_to(text, view),
            _ => self.any(view),
        }
    }
}

/// Whether it is a number whose float has other digits than the text.
fn is_rounded(view: View<'_>) -> bool {
    matches!(view.number(), Some(float @ Num::Float(_)) if float.is_rounded_from(view.literal()))
}

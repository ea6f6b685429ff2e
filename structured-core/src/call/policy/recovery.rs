//! What follows an attempt that failed: a repair, a retry, another mode or the next provider.

use std::time::{Duration, Instant};

use super::attempt::BYTES_PER_TOKEN;
use super::backoff::{self, MAX_WAIT};
use super::steps::Turn;
use super::{Policy, Repair, no_provider};
use crate::call::wording;
use crate::error::{Error, ErrorKind};
use crate::issue::Defect;
use crate::provider::{Fault, ProviderError};

impl Policy<'_> {
    pub(super) fn after_truncation(&mut self) -> Result<Duration, Error> {
        let error =
            Error::new(ErrorKind::Truncated, "the reply was cut off at the token limit; raise `max_output_tokens`");
        let Some(larger) =
            self.settings.max_output_tokens_on_truncation.filter(|limit| u64::from(*limit) > self.limit_hit())
        else {
            return Err(error);
        };
        self.current.raised_limit = Some(larger);
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    /// The limit that the latest reply ran into. Where none was sent, the reply's length shows the provider's own.
    fn limit_hit(&self) -> u64 {
        if let Some(sent) = self.current.raised_limit.or(self.settings.max_output_tokens) {
            return sent.into();
        }
        let default = self.providers.last().and_then(|provider| provider.profile().default_output_tokens);
        let written = self.report.attempts.last().map_or(0, |attempt| match attempt.usage.output_tokens {
            0 => (attempt.raw.len() / BYTES_PER_TOKEN) as u64,
            counted => counted,
        });
        written.max(default.unwrap_or(0).into())
    }

    pub(super) fn after_issues(&mut self, defects: Vec<Defect>, output: String, turn: Turn) -> Result<Duration, Error> {
        // A model that retries until a rule passes would only be guessing.
        if !defects.iter().all(|defect| defect.repairable) {
            return Err(Error::invalid(defects));
        }
        self.current.attempts += 1;
        let earlier = self.current.repair.take();
        // A model that called the tool has seen its schema.
        let has_contract = earlier.as_ref().is_some_and(|repair| repair.has_contract)
            || (turn.native.is_none() && wording::ignores_contract(&defects));
        let unshown = self.current.route.as_ref().filter(|route| has_contract && !route.has_contract);
        let feedback = wording::feedback(&defects, unshown.map(|route| route.lowered.prompt()));
        // Signed reasoning is tied to all the turns before it, and the earlier repair is not sent again.
        let turn = if earlier.is_none() { turn } else { Turn::default() };
        let error = Error::invalid(defects);
        self.current.repair = Some(Repair { output, turn, feedback, has_contract, cause: error.clone() });
        if self.current.attempts >= self.settings.max_attempts {
            return self.next_provider(error);
        }
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    pub(super) fn after_fault(&mut self, error: ProviderError, sent: Instant) -> Result<Duration, Error> {
        if matches!(error.fault, Fault::BadRequest | Fault::TooLong)
            && let Some(repair) = self.current.repair.take()
        {
            // The first request was fine, so it is what the repair added. Servers word that in many ways.
            let message = format!("the repair was turned down: {}", error.message);
            return self.next_provider(repair.cause.superseded_by(ErrorKind::TooLong, message));
        }
        if self.current.route.as_ref().is_some_and(|route| self.current.refusals.add(&route.format, &error)) {
            return self.next_mode(error);
        }
        match error.fault {
            Fault::Credentials | Fault::BadRequest | Fault::Configuration => return Err(error.into()),
            Fault::TooLong => return self.next_provider(Error::from(error).with_advice(self.advice_on_length())),
            Fault::OutOfCredit | Fault::BadResponse => return self.next_provider(error.into()),
            Fault::Timeout if self.providers.len() > 1 => return self.next_provider(error.into()),
            Fault::Unavailable | Fault::RateLimited | Fault::Timeout => {}
        }
        let wait = backoff::wait(self.settings.backoff, self.current.retries, error.retry_after, &mut self.rng);
        if error.fault == Fault::RateLimited && error.retry_after <= Some(MAX_WAIT) {
            self.share_limit(sent, wait);
        }
        let is_too_long =
            error.retry_after > Some(MAX_WAIT) || self.elapsed().saturating_add(wait) >= self.settings.timeout;
        if self.current.retries >= self.settings.max_retries || is_too_long {
            return self.next_provider(error.into());
        }
        self.current.retries += 1;
        self.failure = Some(error.into());
        Ok(wait)
    }

    fn advice_on_length(&self) -> &'static str {
        match self.settings.part_size {
            Some(_) => "make the parts or the other messages shorter",
            None => "a long text can be read in parts, with `in_parts`, `--parts` or the gateway's `parts`",
        }
    }

    /// Takes the provider's next mode, or else the next provider.
    fn next_mode(&mut self, refusal: ProviderError) -> Result<Duration, Error> {
        let profile = self.providers.last().ok_or_else(no_provider)?.profile();
        let Ok(route) = self.best_route(profile) else {
            return self.next_provider(refusal.into());
        };
        self.current.route = Some(route);
        self.current.repair = None;
        self.failure = Some(refusal.into());
        Ok(Duration::ZERO)
    }

    /// Slows the whole batch down. While others get replies the provider is busy, not down, so retries start afresh.
    fn share_limit(&mut self, sent: Instant, pause: Duration) {
        let Some((throttle, profile)) = self.throttle() else { return };
        throttle.limited(profile, self.now, sent, pause);
        if self.current.limited.is_some_and(|earlier| throttle.has_replied_since(profile, earlier)) {
            self.current.retries = 0;
        }
        self.current.limited = Some(self.now);
    }
}

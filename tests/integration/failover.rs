//! A call goes on while there is still a way to an answer.

use std::time::Duration;

use serde_json::json;
use structured_core::provider::{Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop};
use structured_core::testing::Scripted;
use structured_core::{ErrorKind, Outcome, Provider, StructuredOutput};

use crate::issues;

/// A scripted provider with a profile to change.
pub struct Named(Profile, Scripted);

impl Named {
    pub fn new(name: &str, scripted: Scripted) -> Self {
        let mut profile = scripted.profile().clone();
        profile.provider = name.into();
        Self(profile, scripted)
    }
}

impl Provider for Named {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        self.1.send(request)
    }
}

/// Takes three seconds to answer, and shows signs of life meanwhile.
struct Slow(Profile);

impl Provider for Slow {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            for _ in 0..30 {
                tokio::time::sleep(Duration::from_millis(100)).await;
                request.heartbeat.beat();
            }
            Ok(Reply::new(Stop::Complete, "[1]"))
        })
    }
}

#[tokio::test]
async fn a_provider_that_is_still_writing_is_not_taken_for_silent() {
    let other = Scripted::new(["[2]"]);
    let chain: [&dyn Provider; 2] = [&Slow(other.profile().clone()), &other];
    assert_eq!(Vec::<u8>::complete(&chain, "x").timeout(Duration::from_millis(5500)).await.unwrap(), [1]);
}

#[test]
fn a_prompt_that_does_not_fit_goes_to_the_next_provider_and_then_the_fallback() {
    let too_long = || Scripted::new([ProviderError::new(Fault::TooLong, "too long")]);
    assert_eq!(Vec::<u8>::complete(&too_long(), "x").blocking().unwrap_err().kind(), ErrorKind::TooLong);
    assert_eq!(Vec::<u8>::complete(&[too_long(), Scripted::new(["[1]"])], "x").blocking().unwrap(), [1]);
    let outcome = Vec::<u8>::complete(&too_long(), "x").fallback(vec![9]).blocking().unwrap();
    assert!(matches!(outcome, Outcome::Degraded { .. }));
}

#[test]
fn so_does_a_repair_that_is_turned_down_with_the_earlier_issues_as_the_cause() {
    for fault in [Fault::TooLong, Fault::BadRequest] {
        let overflowing = || Scripted::new([json!([-1]).to_string()]).then(ProviderError::new(fault, "no"));
        let error = Vec::<u8>::complete(&overflowing(), "x").blocking().unwrap_err();
        assert_eq!((error.kind(), issues::<()>(Err(error))), (ErrorKind::TooLong, vec!["out_of_range [0]".into()]));
        assert_eq!(Vec::<u8>::complete(&[overflowing(), Scripted::new(["[1]"])], "x").blocking().unwrap(), [1]);
        assert!(Vec::<u8>::complete(&overflowing(), "x").fallback(vec![9]).blocking().is_ok());
    }
}

#[test]
fn as_many_attempts_are_made_as_were_asked_for() {
    let chain = [Scripted::new(["no"; 30]), Scripted::new(["no"; 30])];
    Vec::<u8>::complete(&chain, "x").max_attempts(20).blocking().unwrap_err();
    assert_eq!(chain.map(|provider| provider.requests().len()), [20, 20]);
}

#[test]
fn a_retry_never_lowers_the_token_limit() {
    let mut provider = Named::new("any", Scripted::new([Reply::new(Stop::Truncated, "[")]).then("[1]"));
    provider.0.default_output_tokens = Some(32_000);
    let error = Vec::<u8>::complete(&provider, "x").retry_truncated(8000).blocking().unwrap_err();
    assert_eq!((error.kind(), provider.1.requests().len()), (ErrorKind::Truncated, 1));
}

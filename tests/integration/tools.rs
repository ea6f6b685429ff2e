//! A model looks things up through checked tools before it answers.

use std::error::Error as _;
use std::sync::Mutex;
use std::time::Duration;

use futures_lite::{StreamExt, future};
use serde::Deserialize;
use serde_json::json;
use structured_core::provider::{
    Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop, ToolCall, ToolSupport,
};
use structured_core::testing::Scripted;
use structured_core::{AttemptOutcome, Call, Dialect, ErrorKind, Mode, Models, Provider, StructuredOutput};

/// Gives the price of an order.
#[derive(Deserialize, StructuredOutput)]
struct GetPrice {
    #[structured(range(min = 1), rule = |order: &u32| *order != 13)]
    order: u32,
    #[allow(dead_code)]
    note: Option<String>,
}

/// Remembers the orders that it was asked for.
#[derive(Default)]
struct Shop(Mutex<Vec<u32>>);

impl Shop {
    fn ask<'a>(&'a self, models: impl Models<'a>) -> Call<'a, u32> {
        u32::complete(models, "What is the total?").tool("price", move |GetPrice { order, .. }| async move {
            self.0.lock().unwrap().push(order);
            if order == 99 { Err("db.internal is down") } else { Ok(json!({ "cents": 100 * order })) }
        })
    }

    fn asked(&self) -> Vec<u32> {
        self.0.lock().unwrap().clone()
    }
}

fn price(order: u32) -> ToolCall {
    ToolCall::new("price", json!({ "order": order }).to_string())
}

/// What the model is told of each call in the request's last step.
fn results(request: &Request) -> Vec<(&str, bool)> {
    request.steps.last().unwrap().calls.iter().map(|(_, result)| (&*result.content, result.is_error)).collect()
}

#[test]
fn results_go_back_and_one_report_has_every_step() {
    let provider = Scripted::new([[price(1), price(2)]]).then([price(3)]).then("600");
    let shop = Shop::default();
    let (total, report) = shop.ask(&provider).with_report().blocking().unwrap();
    assert_eq!((total, shop.asked()), (600, vec![1, 2, 3]));
    let requests = provider.requests();
    assert_eq!(requests[0].tools[0].description, "Gives the price of an order.");
    assert_eq!(results(&requests[1]), [(r#"{"cents":100}"#, false), (r#"{"cents":200}"#, false)]);
    assert_eq!(requests[2].steps[0], requests[1].steps[0]);
    let outcomes = Vec::from_iter(report.attempts().iter().map(|attempt| attempt.outcome));
    assert_eq!(outcomes, [AttemptOutcome::ToolStep, AttemptOutcome::ToolStep, AttemptOutcome::Accepted]);
    assert!(report.first_failure().is_none() && !json!(report).to_string().contains("cents"));
}

#[tokio::test]
async fn the_calls_of_one_step_run_side_by_side_within_the_deadline() {
    let started = &Mutex::new(0);
    let meet = move |_: GetPrice| async move {
        *started.lock().unwrap() += 1;
        while *started.lock().unwrap() < 2 {
            future::yield_now().await;
        }
        Ok::<_, String>(0)
    };
    let provider = Scripted::new([[price(1), price(2)]]).then("0").then([price(1)]);
    assert_eq!(u8::complete(&provider, "x").tool("price", meet).await.unwrap(), 0);
    let call = u8::complete(&provider, "x").tool("price", |_: GetPrice| future::pending::<Result<(), String>>());
    assert_eq!(call.timeout(Duration::from_millis(50)).await.unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
fn arguments_are_repaired_and_never_run_unchecked() {
    let provider = Scripted::new([[price(0), ToolCall::new("rm", "{}"), price(2)]]).then([price(1)]).then("300");
    let shop = Shop::default();
    let (_, report) = shop.ask(&provider).with_report().blocking().unwrap();
    assert_eq!(shop.asked(), [2, 1]);
    assert_eq!(report.attempts()[0].issues[0].path.to_string(), "price.order");
    let requests = provider.requests();
    let told = results(&requests[1]);
    assert!(told[0].0.contains("order: expected at least 1") && told[0].1 && told[1].1 && !told[2].1, "{told:?}");

    // The first runs out of attempts, and the second breaks a rule that may not be repaired.
    for (calls, requests) in [([price(0), price(5)], 2), ([price(13), price(5)], 1)] {
        let provider = Scripted::new([calls.clone(), calls]);
        let shop = Shop::default();
        let error = shop.ask(&provider).max_attempts(2).blocking().unwrap_err();
        assert_eq!((error.kind(), provider.requests().len()), (ErrorKind::Invalid, requests));
        assert_eq!(shop.asked(), vec![5; requests - 1]);
    }
}

#[test]
fn a_tool_that_fails_ends_the_call_with_no_fallback() {
    let provider = Scripted::new([[price(99)]]).then("1");
    let error = Shop::default().ask(&provider).fallback(0).blocking().unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Check, "the tool `price` failed".into()));
    assert_eq!((error.source().unwrap().to_string(), provider.requests().len()), ("db.internal is down".into(), 1));
}

#[test]
fn steps_have_a_ceiling_and_authorization_comes_first() {
    let provider = Scripted::new((1..50).map(|order| [price(order + 20)]));
    let shop = Shop::default();
    assert_eq!(shop.ask(&provider).authorize(false).blocking().unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!(shop.ask(&provider).max_steps(2).blocking().unwrap_err().kind(), ErrorKind::Budget);
    assert_eq!(shop.asked(), [21, 22]);
    let error = shop.ask(&provider).max_steps(20).blocking().unwrap_err();
    assert!(error.to_string().contains("20 steps"), "{error}");
}

#[test]
fn a_failover_passes_results_on_and_runs_no_tool_again() {
    let first = Scripted::new([[price(1)]]).then(ProviderError::new(Fault::OutOfCredit, "no credit"));
    let again = ToolCall::new("price", r#"{"note": null, "order": 1}"#);
    let providers = [first, Scripted::new([[again, price(2)]]).then("300")];
    let shop = Shop::default();
    assert_eq!((shop.ask(&providers).blocking().unwrap(), shop.asked()), (300, vec![1, 2]));
    let requests = providers[1].requests();
    assert!(requests[0].steps.is_empty());
    assert!(requests[0].messages.last().unwrap().content.ends_with(r#"price({"order":1}) gave {"cents":100}"#));
    assert_eq!(results(&requests[1])[0], (r#"{"cents":100}"#, false));
}

#[test]
fn a_repair_stays_in_the_conversation_once_a_step_follows_it() {
    let provider = Scripted::new([[price(1)]]).then("-1").then([price(2)]).then("300");
    Shop::default().ask(&provider).blocking().unwrap();
    let requests = provider.requests();
    assert_eq!(requests[3].messages, requests[2].messages);
    assert_eq!(Vec::from_iter(requests[3].steps.iter().map(|step| step.position)), [2, 4]);
}

#[tokio::test]
async fn a_provider_that_cannot_take_tools_with_a_schema_is_asked_in_two_phases() {
    let provider = Scripted::new([[price(1)]]).then("[7] done").then(r#"{"value": 100}"#);
    let provider = provider.dialect(Dialect::OPENAI).tools(ToolSupport::Separate);
    let shop = Shop::default();
    let events: Vec<_> = shop.ask(&provider).stream().events().map(|event| json!(event)).collect().await;
    let set = json!([{ "op": "set", "path": [], "value": 100 }]);
    assert_eq!(events, [set, json!({ "data": 100, "degraded": false })]);
    let requests = provider.requests();
    let forms =
        Vec::from_iter(requests.iter().map(|request| (request.format.mode, request.tools.len(), request.steps.len())));
    assert_eq!(forms, [(Mode::Prompt, 1, 0), (Mode::Prompt, 1, 1), (Mode::Native, 0, 0)]);
    assert!(requests[2].messages.last().unwrap().content.contains(r#"{"cents":100}"#));
}

#[test]
fn an_answer_beside_a_call_is_not_taken() {
    let early = ToolCall::new("Output", r#"{"value": 1}"#);
    let provider = Scripted::new([[price(1), early]]).then(r#"{"value": 100}"#).dialect(Dialect::OPENAI);
    assert_eq!(Shop::default().ask(&provider).mode(Mode::Tool).blocking().unwrap(), 100);
    assert!(results(&provider.requests()[1])[1].1);
}

#[test]
fn a_tool_that_cannot_be_offered_is_an_error_before_any_request() {
    struct Plain(Profile);
    impl Provider for Plain {
        fn profile(&self) -> &Profile {
            &self.0
        }

        fn send(&self, _: Request) -> ReplyFuture<'_> {
            unreachable!()
        }
    }
    let shop = Shop::default();
    let provider = Scripted::new(["1"]);
    let nothing = |_: GetPrice| future::ready(Ok::<_, String>(()));
    for (error, words) in [
        (shop.ask(&Plain(Profile::new("plain", "m"))).blocking(), "plain:m takes no tools"),
        (shop.ask(&provider).tool("get price", nothing).blocking(), "its name must"),
        (shop.ask(&provider).tool("Price", nothing).blocking(), "has that name"),
    ] {
        let error = error.unwrap_err();
        assert!(error.kind() == ErrorKind::Configuration && error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_streamed_preamble_that_is_no_answer_does_not_cost_the_call_after_it() {
    let mut reply = Reply::new(Stop::Complete, r#"{"thought": "look first"}"#);
    reply.tool_calls = vec![price(1)];
    let provider = Scripted::new([reply]).then(r#"{"value": 100}"#).dialect(Dialect::OPENAI);
    let shop = Shop::default();
    let last = shop.ask(&provider).stream().events().last().await;
    assert_eq!((json!(last)["data"].clone(), shop.asked()), (json!(100), vec![1]));
}

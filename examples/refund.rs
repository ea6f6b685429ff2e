//! A union that cannot contradict itself, and authorization before any request.

use serde::Deserialize;
use structured_core::testing::Scripted;
use structured_core::{Error, Provider, StructuredOutput, Violation};

struct Order {
    id: u64,
    version: u32,
    owner: u64,
    paid_cents: u32,
}

/// What to do about a request for a refund.
#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
#[serde(tag = "status", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[structured(context = Order)]
enum RefundDraft {
    /// The customer said how much, and why.
    Ready {
        #[structured(range(exclusive_min = 0), rule = within_order)]
        amount_cents: u32,
        #[structured(trim, length(min = 1, max = 200))]
        reason: String,
    },
    /// Something has to be asked first.
    NeedsInput {
        #[structured(trim, length(min = 1))]
        question: String,
    },
    /// This is not a request for a refund.
    Rejected { reason: String },
}

fn within_order(cents: &u32, order: &Order) -> Result<(), Violation> {
    if *cents <= order.paid_cents { Ok(()) } else { Err(Violation::new("exceeds_order", "this is more than was paid")) }
}

/// The order's id and version are the application's. The contract gives the model no place to write them.
#[derive(Debug, PartialEq)]
struct Refund {
    order_id: u64,
    order_version: u32,
    draft: RefundDraft,
}

fn draft_refund(provider: &dyn Provider, user: u64, order: &Order, message: &str) -> Result<Refund, Error> {
    let draft = RefundDraft::complete_with(provider, message, order).authorize(order.owner == user).blocking()?;
    Ok(Refund { order_id: order.id, order_version: order.version, draft })
}

const ORDER: Order = Order { id: 4821, version: 3, owner: 7, paid_cents: 2000 };
const READY: &str = r#"{"status":"ready","amountCents":500,"reason":"It arrived broken."}"#;

fn main() {
    for user in [7, 8] {
        match draft_refund(&Scripted::new([READY]), user, &ORDER, "It arrived broken. I want $5 back.") {
            Ok(refund) => println!("user {user}: {refund:?}"),
            Err(error) => println!("user {user}: {error}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use structured_core::ErrorKind;

    use super::*;

    fn issue(json: &str) -> String {
        let error = RefundDraft::from_json_with(json, &ORDER).unwrap_err();
        let [issue] = error.issues() else { panic!("{error}") };
        format!("{} {}", issue.code, issue.path)
    }

    #[test]
    fn another_users_order_is_denied_before_any_call() {
        let provider = Scripted::new([READY]);
        assert_eq!(draft_refund(&provider, 8, &ORDER, "Refund me.").unwrap_err().kind(), ErrorKind::Denied);
        assert!(provider.requests().is_empty());
    }

    #[test]
    fn the_order_comes_from_the_application_and_never_reaches_the_model() {
        let provider = Scripted::new([r#"{"status":"rejected","reason":"x","orderId":1}"#, READY]);
        let refund = draft_refund(&provider, 7, &ORDER, "Refund me.").unwrap();
        assert_eq!((refund.order_id, refund.order_version), (4821, 3));
        let sent = format!("{:?}", provider.requests());
        assert!(
            sent.contains("orderId: this field is not allowed") && !sent.contains("4821") && !sent.contains("2000")
        );
    }

    #[test]
    fn contradictory_states_cannot_be_expressed() {
        assert_eq!(issue(r#"{"status":"rejected","reason":"x","amountCents":5}"#), "unknown_field amountCents");
        assert_eq!(issue(r#"{"status":"needs_input"}"#), "required question");
        assert_eq!(issue(r#"{"status":"ready","amountCents":0,"reason":"x"}"#), "out_of_range amountCents");
        assert_eq!(issue(r#"{"status":"ready","amountCents":2001,"reason":"x"}"#), "exceeds_order amountCents");
    }
}

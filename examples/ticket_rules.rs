//! Business rules with a trusted context: the order, which the model never sees.

use serde::Deserialize;
use structured_core::testing::Scripted;
use structured_core::{StructuredOutput, Violation};

struct Order {
    paid_cents: i64,
}

/// A support ticket about an order.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
#[structured(version = 2, context = Order, rule = login_is_not_low)]
struct Ticket {
    #[structured(trim, length(min = 1, max = 120))]
    summary: String,
    category: Category,
    priority: Priority,
    /// Null when the customer names no amount.
    #[structured(required, rule = within_order)]
    amount_cents: Option<i64>,
}

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Category {
    Billing,
    Technical,
    Other,
}

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Priority {
    Low,
    Normal,
    High,
}

fn within_order(cents: &i64, order: &Order) -> Result<(), Violation> {
    if (0..=order.paid_cents).contains(cents) {
        return Ok(());
    }
    Err(Violation::new("exceeds_order", "the amount must lie between 0 and what was paid"))
}

fn login_is_not_low(ticket: &Ticket) -> Result<(), Violation> {
    if ticket.category == Category::Technical && ticket.summary.contains("无法登录") && ticket.priority == Priority::Low
    {
        return Err(
            Violation::new("login_cannot_be_low", "a customer who cannot log in is not low priority").at("priority")
        );
    }
    Ok(())
}

fn main() {
    for cents in [500, 90_000] {
        let reply =
            format!(r#"{{"summary":"Charged twice","category":"billing","priority":"high","amountCents":{cents}}}"#);
        match Ticket::complete_with(&Scripted::new([reply]), "I was charged twice.", &Order { paid_cents: 1000 })
            .blocking()
        {
            Ok(ticket) => println!("accepted, for {:?} cents: {}", ticket.amount_cents, ticket.summary),
            Err(error) => println!("{}", error.explain()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The issues of a valid ticket after `change`, each as `stage code path`.
    fn issues(change: impl FnOnce(&mut Value)) -> Vec<String> {
        let mut ticket =
            json!({ "summary": " 账号无法登录 ", "category": "technical", "priority": "high", "amountCents": null });
        change(&mut ticket);
        let error = Ticket::from_json_with(&ticket.to_string(), &Order { paid_cents: 1000 }).err();
        error
            .iter()
            .flat_map(|error| error.issues())
            .map(|issue| format!("{} {} {}", issue.stage, issue.code, issue.path))
            .collect()
    }

    #[test]
    fn the_amount_lies_within_the_order() {
        for cents in [json!(null), json!(0), json!(1000)] {
            assert_eq!(issues(|ticket| ticket["amountCents"] = cents), [""; 0]);
        }
        for cents in [-1, 1001] {
            assert_eq!(issues(|ticket| ticket["amountCents"] = cents.into()), ["business exceeds_order amountCents"]);
        }
    }

    #[test]
    fn a_login_problem_cannot_be_low() {
        assert_eq!(issues(|ticket| ticket["priority"] = "low".into()), ["business login_cannot_be_low priority"]);
    }

    #[test]
    fn shape_is_the_schema_stages_business() {
        let without = |key: &'static str| move |ticket: &mut Value| drop(ticket.as_object_mut().unwrap().remove(key));
        assert_eq!(issues(|ticket| ticket["amountCents"] = "500".into()), ["schema invalid_type amountCents"]);
        assert_eq!(issues(|ticket| ticket["ownerId"] = 7.into()), ["schema unknown_field ownerId"]);
        assert_eq!(issues(|ticket| ticket["summary"] = "  ".into()), ["schema invalid_length summary"]);
        assert_eq!(issues(without("priority")), ["schema required priority"]);
        assert_eq!(issues(without("amountCents")), ["schema required amountCents"]);
    }
}

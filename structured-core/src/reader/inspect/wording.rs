//! The messages of the schema stage. They say what was expected, and never quote the model's text.

use serde_json::Value;

use crate::json::{JsonType, Num, View};
use crate::schema::{
    Finding, Graph, Kind, NodeId, Number, NumberBreach, Object, PrecisionLoss, Text, TextBreach, words,
};
use crate::text::shorten;
use crate::work;

/// The most values, keys or alternatives that one message lists.
const MAX_LISTED: usize = 20;

pub(super) fn wrong_type(graph: &Graph, node: NodeId, found: JsonType) -> String {
    format!("expected {}, found {}", expected(graph, node), with_article(found))
}

/// The types that `node` allows.
pub(super) fn expected(graph: &Graph, node: NodeId) -> String {
    let mut phrases: Vec<String> = JsonType::ALL
        .into_iter()
        .filter_map(|json| match graph.kind(graph.route(node, json)) {
            Kind::Never => None,
            Kind::Any => Some("any value".into()),
            Kind::Enum(choices) => Some(one_of(&choices.values)),
            Kind::Number(number) if number.is_integer() => Some("an integer".into()),
            _ => Some(with_article(json)),
        })
        .collect();
    phrases.dedup();
    if phrases.is_empty() { "nothing here".into() } else { phrases.join(" or ") }
}

/// The branches of a union, in enough detail to tell them apart.
pub(super) fn alternatives(graph: &Graph, node: NodeId) -> String {
    let describe = |branch: NodeId| match graph.kind(graph.resolve(branch)) {
        Kind::Object(object) if !object.fields.is_empty() => {
            let keys = object
                .fields
                .iter()
                .map(|field| format!("{}{}", shorten(&field.name, 100), if field.is_required() { "" } else { "?" }));
            format!("{{{}}}", list(keys, ", "))
        }
        kind => match words(
            &kind.constraints().into_iter().filter(|constraint| !constraint.is_type_limit()).collect::<Vec<_>>(),
        ) {
            words if words.is_empty() => expected(graph, branch),
            words => format!("{} ({words})", expected(graph, branch)),
        },
    };
    shorten(&list(graph.kind(node).children().into_iter().map(describe), " or "), 600).into()
}

pub(super) fn one_of(values: &[Value]) -> String {
    let quoted = |value: &Value| match value {
        Value::String(text) => Value::from(shorten(text, 100)).to_string(),
        _ if work::spend(work::of_value(value)) => shorten(&value.to_string(), 100).into(),
        _ => String::new(),
    };
    let listed = list(values.iter().map(quoted), ", ");
    if values.len() == 1 { listed } else { format!("one of {listed}") }
}

pub(super) fn unknown_field(object: &Object) -> String {
    if object.extra == NodeId::NEVER { only_these_fields(object) } else { "this field is not allowed".into() }
}

pub(in crate::reader) fn only_these_fields(object: &Object) -> String {
    let fields =
        object.fields.iter().filter(|field| field.node != NodeId::NEVER).map(|field| shorten(&field.name, 100).into());
    let patterns =
        object.patterns.iter().map(|(pattern, _)| format!("keys that match {}", shorten(pattern.source(), 500)));
    match list(fields.chain(patterns), ", ") {
        allowed if allowed.is_empty() => "this field is not allowed".into(),
        allowed => format!("this field is not allowed; expected only {allowed}"),
    }
}

pub(super) fn wrong_key(graph: &Graph, keys: NodeId) -> String {
    format!("this key is not allowed; {}", shorten(&graph.key_words(keys), 600))
}

pub(super) fn wrong_length(kind: &Kind, count: usize, is_done: bool) -> String {
    let mut bounds = kind.constraints();
    bounds.retain(|constraint| matches!(constraint.keyword.get(..3), Some("min" | "max")));
    format!("expected {}, found {count}{}", words(&bounds), if is_done { "" } else { " or more" })
}

pub(super) fn text_breach(rule: &Text, breach: &TextBreach<'_>, view: View<'_>) -> Finding {
    let (code, message) = match breach {
        TextBreach::Length => {
            let count = rule.normalise(view.string().unwrap_or_default()).chars().count();
            ("invalid_length", wrong_length(&Kind::Text(rule.clone()), count, view.is_done()))
        }
        TextBreach::Pattern(pattern) => {
            ("invalid_pattern", format!("expected a string that matches {}", pattern.source()))
        }
        TextBreach::Format(format) => {
            ("invalid_format", format!("expected a valid {}, such as {}", format.name, format.example))
        }
        TextBreach::Number(number, breach) => {
            let found = view.string().and_then(|digits| digits.parse().ok()).unwrap_or(0.0);
            return number_breach(number, breach, Num::Float(found), view);
        }
    };
    Finding::at(view, code, message)
}

pub(super) fn number_breach(rule: &Number, breach: &NumberBreach, found: Num, view: View<'_>) -> Finding {
    match breach {
        NumberBreach::Range => Finding::at(view, "out_of_range", wrong_range(rule, found)),
        NumberBreach::Multiple(step) => Finding::at(view, "not_multiple", format!("expected a multiple of {step}")),
    }
}

pub(super) fn precision_loss(rule: &Number, loss: &PrecisionLoss, view: View<'_>) -> Finding {
    let (code, message) = match loss {
        PrecisionLoss::TooLarge if rule.is_integer() => ("out_of_range", "expected an integer that fits in 64 bits"),
        PrecisionLoss::TooLarge => ("out_of_range", "this number is too large to be held exactly"),
        PrecisionLoss::TooManyDigits => ("out_of_range", "write a decimal this long as a string"),
        PrecisionLoss::NotPlainDigits => ("invalid_type", "expected an integer, with no point or exponent"),
        PrecisionLoss::Fraction => ("invalid_type", "expected an integer, found a fraction"),
    };
    Finding::at(view, code, message.into())
}

fn wrong_range(rule: &Number, found: Num) -> String {
    let mut bounds = Kind::Number(rule.range()).constraints();
    // The size of the Rust type is only worth a mention when that is what was passed.
    bounds.retain(|bound| !bound.is_type_limit() || (bound.keyword == "minimum") != rule.is_above_min(found));
    format!("expected {}", words(&bounds))
}

fn with_article(json: JsonType) -> String {
    match json {
        JsonType::Null => "null".into(),
        JsonType::Object | JsonType::Array => format!("an {}", json.name()),
        _ => format!("a {}", json.name()),
    }
}

fn list(mut items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut listed: Vec<_> = items.by_ref().take(MAX_LISTED).collect();
    listed.extend(items.next().map(|_| "…".into()));
    listed.join(separator)
}

//! Each provider's documented schema subset, as a checker that shares nothing with the lowering code.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

type Schema = Map<String, Value>;

/// What `provider` would refuse, or pass over, in `root`.
pub fn violations(provider: &str, root: &Value) -> Vec<String> {
    let mut all = Vec::new();
    collect(root, &mut all);
    let mut found = Vec::new();
    let mut require = |holds: bool, rule: &str| found.extend((!holds).then(|| rule.to_owned()));

    require(root["type"] == "object" && root.get("anyOf").is_none(), "the root is a plain object");
    const SHAPE: &str = "type properties required additionalProperties items enum anyOf description $ref $defs";
    let (keywords, formats) = match provider {
        "openai" => (
            "const minimum maximum exclusiveMinimum exclusiveMaximum multipleOf pattern minLength maxLength format minItems maxItems",
            "date-time time date duration email hostname ipv4 ipv6 uuid",
        ),
        "openai-basic" => ("", ""),
        "anthropic" => {
            ("const pattern format minItems default", "date-time time date duration email hostname ipv4 ipv6 uuid uri")
        }
        "gemini" => ("minimum maximum minItems maxItems prefixItems propertyOrdering", ""),
        "llamacpp" => (
            "const minimum maximum exclusiveMinimum exclusiveMaximum pattern minLength maxLength format minItems maxItems",
            "date-time time date uuid",
        ),
        _ => panic!("no rules for {provider}"),
    };
    for schema in &all {
        for keyword in schema.keys() {
            require(
                SHAPE.split(' ').chain(keywords.split(' ')).any(|known| known == keyword),
                &format!("`{keyword}` is supported"),
            );
        }
        require(
            schema.get("format").is_none_or(|format| formats.split(' ').any(|known| format == known)),
            "the format is supported",
        );
        require(
            schema.get("$ref").is_none_or(|_| schema.len() == 1 && target(root, schema).is_some()),
            "a `$ref` stands alone and resolves",
        );
        require(
            !schema.contains_key("anyOf") || !(schema.contains_key("type") || schema.contains_key("properties")),
            "`anyOf` stands apart from `type`",
        );
        let values = list(schema, "enum").iter().chain(schema.get("const"));
        let pattern = schema.get("pattern").and_then(Value::as_str);
        require(
            pattern.is_none_or(|pattern| ["(?=", "(?!", "(?<=", "(?<!"].iter().all(|around| !pattern.contains(around))),
            "no look-around",
        );
        if provider == "gemini" {
            require(values.clone().all(|value| value.is_string() || value.is_number()), "enums are strings or numbers");
        } else {
            require(
                ["type", "anyOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword)),
                "every schema has a type",
            );
            require(!has_type(schema, "array") || schema.get("items").is_some_and(Value::is_object), "items are typed");
            require(values.clone().all(|value| !value.is_object() && !value.is_array()), "enums are scalars");
        }
        if provider.starts_with("openai") || provider == "anthropic" {
            require(
                !has_type(schema, "object") || schema.get("additionalProperties") == Some(&Value::Bool(false)),
                "objects are closed",
            );
        }
        if provider.starts_with("openai") {
            require(optional(schema) == 0, "every property is required");
            require(
                list(schema, "enum").len() <= 250 || list(schema, "enum").iter().map(length).sum::<usize>() <= 15_000,
                "a large enum is short",
            );
        }
        if provider == "anthropic" {
            require(schema.get("minItems").is_none_or(|count| count == 0 || count == 1), "minItems is 0 or 1");
            require(
                pattern.is_none_or(|pattern| !pattern.contains(r"\b") && !pattern.contains(r"\1")),
                "no word boundary or back-reference",
            );
        }
        if provider == "llamacpp" {
            require(
                pattern.is_none_or(|pattern| pattern.starts_with('^') && pattern.ends_with('$')),
                "patterns are anchored",
            );
            require(
                !has_type(schema, "number") || !schema.keys().any(|keyword| keyword.ends_with("imum")),
                "bounds are on integers",
            );
        }
    }

    let sum = |count: &dyn Fn(&Schema) -> usize| all.iter().map(|schema| count(schema)).sum::<usize>();
    let is_recursive = |only_required| {
        named(root.as_object().unwrap(), "$defs")
            .any(|(_, body)| leads_to(root, body, body, only_required, &mut BTreeSet::new()))
    };
    if provider.starts_with("openai") {
        require(sum(&|schema| named(schema, "properties").count()) <= 5000, "at most 5000 properties");
        require(sum(&|schema| list(schema, "enum").len()) <= 1000, "at most 1000 enum values");
        let names = |schema: &Schema| {
            named(schema, "properties")
                .chain(named(schema, "$defs"))
                .map(|(name, _)| name.chars().count())
                .sum::<usize>()
        };
        require(
            sum(&|schema| {
                names(schema) + list(schema, "enum").iter().chain(schema.get("const")).map(length).sum::<usize>()
            }) <= 120_000,
            "at most 120,000 characters",
        );
        require(is_recursive(false) || depth(root, root) <= 10, "at most 10 levels");
    } else if provider == "anthropic" {
        require(!is_recursive(false), "no recursion");
        require(sum(&optional) <= 24, "at most 24 optional properties");
        require(
            sum(&|schema| usize::from(schema.contains_key("anyOf") || !list(schema, "type").is_empty())) <= 16,
            "at most 16 unions",
        );
    } else if provider == "gemini" {
        require(!is_recursive(true), "recursion only through optional properties");
    }
    found
}

fn list<'a>(schema: &'a Schema, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn named<'a>(schema: &'a Schema, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}

fn has_type(schema: &Schema, name: &str) -> bool {
    schema.get("type").into_iter().chain(list(schema, "type")).any(|given| given == name)
}

fn optional(schema: &Schema) -> usize {
    named(schema, "properties").filter(|(name, _)| !list(schema, "required").iter().any(|key| key == *name)).count()
}

fn length(value: &Value) -> usize {
    value.as_str().map_or(0, |text| text.chars().count())
}

fn target<'a>(root: &'a Value, schema: &Schema) -> Option<&'a Value> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

fn children(schema: &Schema, only_required: bool) -> Vec<&Value> {
    let properties = named(schema, "properties")
        .filter(|(name, _)| !only_required || list(schema, "required").iter().any(|key| key == *name));
    let others = list(schema, "anyOf")
        .iter()
        .chain(list(schema, "prefixItems"))
        .chain(schema.get("items"))
        .chain(schema.get("additionalProperties"));
    properties.map(|(_, child)| child).chain(others).collect()
}

fn collect<'a>(schema: &'a Value, all: &mut Vec<&'a Schema>) {
    let Some(schema) = schema.as_object() else { return };
    all.push(schema);
    children(schema, false)
        .into_iter()
        .chain(named(schema, "$defs").map(|(_, body)| body))
        .for_each(|child| collect(child, all));
}

fn leads_to(root: &Value, from: &Value, goal: &Value, only_required: bool, seen: &mut BTreeSet<*const Value>) -> bool {
    let Some(schema) = from.as_object() else { return false };
    let mut next = children(schema, only_required).into_iter().chain(target(root, schema));
    next.any(|child| {
        std::ptr::eq(child, goal) || (seen.insert(child) && leads_to(root, child, goal, only_required, seen))
    })
}

fn depth(root: &Value, schema: &Value) -> usize {
    let Some(schema) = schema.as_object() else { return 0 };
    let below = children(schema, false).into_iter().chain(target(root, schema)).map(|child| depth(root, child)).max();
    below.unwrap_or(0) + usize::from(has_type(schema, "object"))
}

#[test]
fn the_checker_finds_what_providers_refuse() {
    let map = serde_json::json!({ "type": "object", "properties": { "a": { "type": "array", "uniqueItems": true } } });
    assert_eq!(
        violations("openai", &map),
        ["objects are closed", "every property is required", "`uniqueItems` is supported", "items are typed"]
    );
    let node = serde_json::json!({ "type": "object", "properties": { "a": { "$ref": "#/$defs/A" } }, "required": ["a"], "additionalProperties": false });
    let mut recursive = node.clone();
    recursive["$defs"] = serde_json::json!({ "A": node });
    assert_eq!(violations("openai", &recursive), crate::NONE);
    assert_eq!(violations("anthropic", &recursive), ["no recursion"]);
    assert_eq!(violations("gemini", &recursive), ["recursion only through optional properties"]);
}

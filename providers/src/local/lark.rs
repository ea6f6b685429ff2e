//! Writes a wire schema with grounded strings as a Lark grammar, in which each is a run of the user's words.
//!
//! JSON Schema has no way to say that. Only the way from the root to those strings is spelt out here, and everything
//! else is handed to the engine's own JSON Schema compiler.

use std::collections::HashMap;

use serde_json::{Value, json};

const GROUNDED: &str = "x-grounded";
const NOTHING: &str = r#""""#;
const COMMA: &str = r#"", ""#;

/// `schema` with only the layout that models write most often. Punctuation is then forced, and the model cannot write
/// endless white space.
pub(super) fn with_layout(schema: &Value) -> Value {
    let mut schema = if schema == true { json!({}) } else { schema.clone() };
    if let Some(keywords) = schema.as_object_mut() {
        let layout = json!({ "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": " });
        keywords.insert("x-guidance".into(), layout);
    }
    schema
}

/// `None` if `schema` has nothing grounded. `sources` gives the words of each of the user's messages.
pub(super) fn grammar<'w>(
    schema: &Value,
    sources: impl Iterator<Item = impl Iterator<Item = &'w str>>,
) -> Option<String> {
    if !has_key(schema, GROUNDED) {
        return None;
    }
    let mut writer = Writer { root: schema, rules: Vec::new(), references: HashMap::new(), queue: Vec::new() };
    let start = writer.reference("#");
    while let Some((rule, target)) = writer.queue.pop() {
        writer.rules[rule] = writer.value(target);
    }
    let rules = writer.rules.iter().enumerate().map(|(rule, body)| format!("rule_{rule}: {body}\n"));
    let runs = Vec::from_iter(sources.map(|words| format!("%regex {}", json!({ "substring_chunks": chunks(words) }))));
    // A quote is not empty, and has no space at either end.
    let quote = format!(r#"QUOTE: "\"" (RUN & /[^ ](.*[^ ])?/) "\""{}RUN: {}"#, '\n', runs.join(" | "));
    Some(format!("start: {start}\n{}{quote}\n", String::from_iter(rules)))
}

/// The words as they stand in a JSON string, with one space for each run of white space.
fn chunks<'w>(words: impl Iterator<Item = &'w str>) -> Vec<String> {
    let mut chunks = Vec::from_iter(words.map(|word| {
        let json = Value::from(if word.trim().is_empty() { " " } else { word }).to_string();
        json[1..json.len() - 1].to_owned()
    }));
    chunks.dedup_by(|later, earlier| later == " " && earlier == " ");
    chunks
}

fn has_key(schema: &Value, key: &str) -> bool {
    match schema {
        Value::Object(members) => members.contains_key(key) || members.values().any(|inner| has_key(inner, key)),
        Value::Array(items) => items.iter().any(|inner| has_key(inner, key)),
        _ => false,
    }
}

/// Each method gives a Lark expression.
struct Writer<'a> {
    root: &'a Value,
    /// The body of each rule.
    rules: Vec<String>,
    references: HashMap<String, usize>,
    /// The rules that have no body yet, each with the schema that it stands for.
    queue: Vec<(usize, &'a Value)>,
}

impl Writer<'_> {
    fn rule(&mut self, body: String) -> String {
        self.rules.push(body);
        format!("rule_{}", self.rules.len() - 1)
    }

    fn reference(&mut self, reference: &str) -> String {
        let rule = *self.references.entry(reference.into()).or_insert_with(|| {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            self.queue.push((self.rules.len(), target.unwrap_or(&Value::Bool(false))));
            self.rules.push(String::new());
            self.rules.len() - 1
        });
        format!("rule_{rule}")
    }

    fn value(&mut self, schema: &Value) -> String {
        if !has_key(schema, GROUNDED) && !has_key(schema, "$ref") {
            return self.plain(schema);
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.reference(reference);
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            return self.any_of(branches);
        }
        if let Some(types) = schema["type"].as_array() {
            let mut branches = vec![schema.clone(); types.len()];
            for (branch, name) in branches.iter_mut().zip(types) {
                branch["type"] = name.clone();
            }
            return self.any_of(&branches);
        }
        match schema["type"].as_str() {
            Some("object") => self.object(schema),
            Some("array") => self.array(schema),
            // A date is grounded by its value, and may be spelt in another way.
            Some("string") if schema[GROUNDED] == true && schema["format"] != "date" => "QUOTE".into(),
            _ => self.plain(schema),
        }
    }

    fn plain(&mut self, schema: &Value) -> String {
        self.rule(format!("%json {}", with_layout(schema)))
    }

    fn any_of(&mut self, branches: &[Value]) -> String {
        // So is a decimal, which may travel as a string.
        let takes_numbers = branches.iter().any(|branch| branch["type"] == "number");
        let is_decimal = |branch: &Value| takes_numbers && branch["type"] == "string" && branch["pattern"].is_string();
        let branches =
            branches.iter().map(|branch| if is_decimal(branch) { self.plain(branch) } else { self.value(branch) });
        let body = Vec::from_iter(branches).join(" | ");
        self.rule(body)
    }

    /// From the last member back, with two rules for each: the members from it on when none came before, and when one
    /// did and a comma is due.
    fn object(&mut self, schema: &Value) -> String {
        let mut first = NOTHING.to_owned();
        let mut later = NOTHING.to_owned();
        for (key, property) in schema["properties"].as_object().into_iter().flatten().rev() {
            let label = Value::from(format!("{}: ", Value::from(key.as_str())));
            let value = self.value(property);
            let members = self.rule(format!("{label} {value} {later}"));
            let is_required = schema["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key));
            let or_skip = |rest: &str| if is_required { String::new() } else { format!(" | {rest}") };
            first = self.rule(format!("{members}{}", or_skip(&first)));
            later = self.rule(format!("{COMMA} {members}{}", or_skip(&later)));
        }
        self.rule(format!(r#""{{" {first} "}}""#))
    }

    /// From the last item back. The first one is always spelt out, since no comma comes before it.
    fn array(&mut self, schema: &Value) -> String {
        let prefix = schema["prefixItems"].as_array().map_or(&[][..], Vec::as_slice);
        let mut head = Vec::from_iter(prefix.iter().map(|item| self.value(item)));
        let item = Some(schema.get("items").unwrap_or(&Value::Bool(true))).filter(|item| *item != false);
        let item = item.map(|item| self.value(item));
        if head.is_empty() {
            head.extend(item.clone());
        }
        let [min, max] = ["minItems", "maxItems"].map(|bound| schema[bound].as_u64().map(|count| count as usize));
        let min = min.unwrap_or(0);
        head.truncate(max.unwrap_or(usize::MAX));

        let most = max.map_or(String::new(), |max| (max - head.len()).to_string());
        let repeated = |item| format!("({COMMA} {item}){{{},{most}}}", min.saturating_sub(head.len()));
        let mut rest = item.filter(|_| max != Some(head.len())).map_or(NOTHING.into(), repeated);
        for (index, item) in head.iter().enumerate().rev() {
            let comma = if index == 0 { "" } else { COMMA };
            let optional = if index < min { "" } else { "?" };
            rest = self.rule(format!("({comma} {item} {rest}){optional}"));
        }
        self.rule(format!(r#""[" {rest} "]""#))
    }
}

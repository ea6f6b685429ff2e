//! A schema and a value that fits it, whose size can be set along each axis. A seed chooses everything else.

use fastrand::Rng;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Width,
    Depth,
    References,
    Branches,
    KeyLength,
    DescriptionLength,
    StringLength,
}

use Axis::*;

pub const AXES: [Axis; 7] = [Width, Depth, References, Branches, KeyLength, DescriptionLength, StringLength];

#[derive(Clone, Copy, Debug)]
pub struct Size([usize; 7]);

impl Size {
    pub const SMALL: Self = Self([12, 4, 12, 12, 300, 2000, 2000]);

    pub fn tenfold(mut self, axis: Axis) -> Self {
        self.0[axis as usize] *= 10;
        self
    }

    fn of(self, axis: Axis) -> usize {
        self.0[axis as usize]
    }
}

pub struct Sample {
    pub schema: Value,
    pub valid: Value,
    /// The same with every integer made negative, which the schema forbids.
    pub invalid: Value,
}

pub fn sample(seed: u64, size: Size) -> Sample {
    let mut rng = Rng::with_seed(seed);
    let (key, description) = ("k".repeat(size.of(KeyLength)), "d".repeat(size.of(DescriptionLength)));
    let count = json!({ "type": "integer", "minimum": 0 });

    let pattern = rng.choice(["^[a-z]+$", "^(a|aa)+$", r"^\p{L}+$", "^(?!b)a+$", "^(?:(?!<).)*$"]).unwrap();
    let text = (json!({ "type": "string", "pattern": pattern }), json!("a".repeat(size.of(StringLength))));

    let kind = rng.usize(..3);
    let branch = |index: usize| match kind {
        0 => (json!({ "const": format!("c{index}"), "title": "A label" }), json!(format!("c{index}"))),
        1 => object(vec![
            ("tag".into(), (json!({ "const": format!("t{index}") }), json!(format!("t{index}")))),
            (key.clone(), (count.clone(), json!(1))),
        ]),
        _ => object(vec![(format!("only{index}"), (count.clone(), json!(1)))]),
    };
    let (branches, values): (Vec<_>, Vec<_>) = (0..size.of(Branches)).map(branch).unzip();
    let choices = (
        json!({ "type": "array", "items": { *rng.choice(&["anyOf", "oneOf"]).unwrap(): branches } }),
        json!(values[values.len() - 12..]),
    );

    let (mut shared, shared_value) = object(vec![(key.clone(), (count.clone(), json!(1)))]);
    for (keyword, value) in
        [("description", json!(description)), ("default", shared_value.clone()), ("examples", json!([shared_value]))]
    {
        shared[keyword] = value;
    }
    let reference = json!({ "$ref": "#/$defs/shared" });
    let uses = [
        reference.clone(),
        json!({ "$ref": "#/$defs/shared", "minProperties": 1 }),
        json!({ "allOf": [reference, { "maxProperties": 9 }] }),
        json!({ "anyOf": [reference, { "type": "null" }], "type": ["object", "null"] }),
    ];
    let usage = rng.choice(uses).unwrap();
    let (mut references, _) =
        object((0..size.of(References)).map(|index| (format!("r{index}"), (usage.clone(), Value::Null))).collect());
    references["required"] = json!(["r0"]);

    let wide = object((0..size.of(Width)).map(|index| (format!("w{index}"), (count.clone(), json!(1)))).collect());
    let parts = [("text", text), ("choices", choices), ("references", (references, json!({ "r0": shared_value })))];
    let mut inner = object(parts.into_iter().map(|(name, part)| (name.into(), part)).chain([(key, wide)]).collect());
    let has_lists = rng.bool();
    for level in 0..size.of(Depth) {
        inner = match has_lists && level % 2 == 0 {
            true => (json!({ "type": "array", "items": inner.0 }), json!([inner.1])),
            false => object(vec![("next".into(), inner)]),
        };
    }
    let (mut schema, valid) = inner;
    schema["$defs"] = json!({ "shared": shared });
    if rng.bool() {
        schema["not"] = json!({ "required": ["never"] });
    }
    let invalid = serde_json::from_str(&valid.to_string().replace(":1", ":-1")).unwrap();
    Sample { schema, valid, invalid }
}

fn object(fields: Vec<(String, (Value, Value))>) -> (Value, Value) {
    let required: Vec<_> = fields.iter().map(|(name, _)| name.clone()).collect();
    let (properties, value): (Map<_, _>, Map<_, _>) =
        fields.into_iter().map(|(name, (schema, value))| ((name.clone(), schema), (name, value))).unzip();
    (
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        value.into(),
    )
}

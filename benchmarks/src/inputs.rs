//! Seeded generators of valid values for the [types](crate::types).
#![allow(missing_docs)]

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Inputs(pub Rng);

impl Default for Inputs {
    fn default() -> Self {
        Self(Rng::with_seed(2027))
    }
}

impl Inputs {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    pub fn words(&mut self, count: std::ops::Range<usize>) -> String {
        let words = [
            "copper",
            "valve",
            "spare",
            "quarterly",
            "hose",
            "of",
            "inspection",
            "small",
            "gasket",
            "with",
            "red",
            "delivery",
        ];
        (0..self.0.usize(count)).map(|_| self.pick(&words)).collect::<Vec<_>>().join(" ")
    }

    /// Chinese, Japanese and Korean, with a character that JSON must escape about every twentieth.
    pub fn cjk(&mut self, count: std::ops::Range<usize>) -> String {
        let count = self.0.usize(count);
        let character = |_| match self.0.u8(..40) {
            0 | 1 => self.pick(&['\n', '\t', '"', '\\']),
            2 => self.pick(&['😀', ' ', '。']),
            3..8 => self.0.char('ぁ'..='ん'),
            8..12 => self.0.char('가'..='힣'),
            _ => self.0.char('一'..='龥'),
        };
        (0..count).map(character).collect()
    }

    pub fn ticket(&mut self) -> Value {
        json!({ "title": self.words(7..8), "priority": "medium", "assignee_id": self.0.u32(1000..9999), "confidence": 0.87 })
    }

    fn address(&mut self) -> Value {
        json!({ "street": self.words(2..4), "city": self.words(1..2), "country": "NL" })
    }

    fn payment(&mut self) -> Value {
        match self.0.u8(..3) {
            0 => json!({ "type": "card", "last4": self.0.u32(1000..9999).to_string() }),
            1 => json!({ "type": "bank", "iban": format!("NL{:016}", self.0.u32(..)) }),
            _ => json!({ "type": "cash" }),
        }
    }

    fn item(&mut self) -> Value {
        let letters: String = (0..3).map(|_| self.0.uppercase()).collect();
        let mut item = json!({
            "sku": format!("{letters}-{:04}", self.0.u32(..10_000)),
            "description": self.words(3..9),
            "quantity": self.0.u32(1..500),
            "unit_price": f64::from(self.0.u32(100..99_999)) / 100.0,
            "unit": self.pick(&["piece", "hour", "kg"]),
        });
        if self.0.bool() {
            item["discount"] = json!(f64::from(self.0.u8(1..50)) / 100.0);
        }
        item
    }

    /// Twenty items make about 3 KB.
    pub fn invoice(&mut self, items: usize) -> Value {
        json!({
            "id": format!("INV-{:06}", self.0.u32(..1_000_000)),
            "issued": "2027-03-15",
            "due": "2027-04-14",
            "customer": { "name": self.words(2..4), "vat_id": "NL000099998B57", "address": self.address() },
            "currency": "EUR",
            "payment": self.payment(),
            "items": self.list(items, Self::item),
        })
    }

    /// Invoices that come to about `bytes`.
    pub fn invoices(&mut self, bytes: usize) -> Value {
        self.list(bytes.div_ceil(3000), |inputs| inputs.invoice(20))
    }

    pub fn document(&mut self, sections: usize) -> Value {
        let section = |inputs: &mut Self| json!({ "heading": inputs.cjk(5..15), "body": inputs.cjk(120..260) });
        json!({ "title": self.cjk(15..25), "sections": self.list(sections, section) })
    }

    pub fn stock(&mut self, shelves: usize) -> Value {
        let mut shelf = || {
            (0..self.0.usize(4..30))
                .map(|bin| (format!("{} {bin}", self.words(1..2)), self.0.u16(..)))
                .collect::<Value>()
        };
        json!({ "shelves": (0..shelves).map(|index| (format!("shelf-{index}"), shelf())).collect::<Value>() })
    }

    pub fn cell(&mut self) -> Value {
        match self.0.u8(..4) {
            0 => json!(self.0.i32(..)),
            1 => json!(self.words(1..6)),
            2 => json!({ "url": format!("https://example.com/{}", self.0.u32(..)), "label": self.words(1..3) }),
            _ => json!({ "cents": self.0.u16(..), "currency": "USD" }),
        }
    }

    pub fn tree(&mut self, depth: usize) -> Value {
        let children = if depth == 0 { 0 } else { self.0.usize(2..5) };
        json!({ "name": self.words(1..3), "size": self.0.u16(..), "children": self.list(children, |inputs| inputs.tree(depth - 1)) })
    }

    pub fn shipment(&mut self) -> Value {
        let parts = [json!({ "id": self.0.u16(..) }), self.address(), self.payment()];
        parts.iter().flat_map(|part| part.as_object().cloned().unwrap_or_default()).collect()
    }

    pub fn wide(&mut self) -> Value {
        let field = |index| match index {
            ..100 => (format!("text{index}"), json!(self.words(1..3))),
            _ => (format!("count{}", index - 100), json!(self.0.u16(..))),
        };
        (0..200).map(field).collect()
    }

    pub fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> Value) -> Value {
        (0..count).map(|_| item(self)).collect()
    }

    /// The same value with the keys of every object in a random order.
    pub fn shuffled(&mut self, value: Value) -> Value {
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.shuffled(item)).collect(),
            Value::Object(members) => {
                let mut members: Vec<_> = members.into_iter().map(|(key, value)| (key, self.shuffled(value))).collect();
                self.0.shuffle(&mut members);
                members.into_iter().collect()
            }
            scalar => scalar,
        }
    }

    /// Puts a boolean, which none of the types has, in the place of one random scalar.
    pub fn spoil(&mut self, value: &mut Value) {
        fn scalars<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
            match value {
                Value::Array(items) => items.iter_mut().for_each(|item| scalars(item, found)),
                Value::Object(members) => members.values_mut().for_each(|member| scalars(member, found)),
                scalar => found.push(scalar),
            }
        }
        let mut found = Vec::new();
        scalars(value, &mut found);
        *found.swap_remove(self.0.usize(..found.len())) = json!(true);
    }
}

//! From text to a checked value, against unchecked serde_json and, with the `peers` feature, other checkers.

use serde_json::Value;
use structured_benchmarks::inputs::Inputs;
use structured_benchmarks::types::{Cell, Document, Invoice, Shipment, Stock, Ticket, Tree, Wide};
use structured_benchmarks::{Contender, contender, is_wanted, race};
use structured_core::{Contract, Dialect, Error, StructuredOutput};

#[cfg(feature = "peers")]
mod peers {
    use jsonschema::json::JsonText;
    use serde::de::DeserializeOwned;
    use serde_json::Value;
    use structured_benchmarks::{Contender, contender};

    /// Both of the crate's routes to a `T`, or to each issue's path and message. The faster one counts.
    pub fn jsonschema<'a, T: DeserializeOwned + 'static>(schema: &Value, text: &'a str) -> Vec<Contender<'a>> {
        let on_value = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
        let on_text = jsonschema::options_for::<JsonText>().should_validate_formats(true).build(schema).unwrap();
        let issue =
            |error: jsonschema::ValidationError<'_>| (error.instance_path().to_string(), error.masked().to_string());
        let is_untyped = std::any::TypeId::of::<T>() == std::any::TypeId::of::<Value>();
        vec![
            contender(move || {
                let value: Value = serde_json::from_str(text).unwrap();
                match on_value.is_valid(&value) {
                    true if is_untyped => Ok(None),
                    true => Ok(Some(serde_json::from_value::<T>(value).unwrap())),
                    false => Err(on_value.iter_errors(&value).map(issue).collect::<Vec<_>>()),
                }
            }),
            contender(move || {
                let document = JsonText::parse(text.as_bytes()).unwrap();
                match on_text.is_valid(document.root()) {
                    true => Ok(serde_json::from_str::<T>(text).unwrap()),
                    false => Err(on_text.iter_errors(document.root()).map(issue).collect::<Vec<_>>()),
                }
            }),
        ]
    }

    pub fn garde<T: DeserializeOwned + garde::Validate<Context = ()>>(text: &str) {
        std::hint::black_box(serde_json::from_str::<T>(text).unwrap()).validate().unwrap();
    }
}

#[cfg(not(feature = "peers"))]
mod peers {
    #[expect(clippy::extra_unused_type_parameters, reason = "it stands in for the real one")]
    pub fn jsonschema<'a, T>(_: &serde_json::Value, _: &'a str) -> Vec<structured_benchmarks::Contender<'a>> {
        Vec::new()
    }
}

macro_rules! garde {
    ($type:ty) => {{
        #[cfg(feature = "peers")]
        let check = Some(peers::garde::<$type> as fn(&str));
        #[cfg(not(feature = "peers"))]
        let check = None;
        check
    }};
}

struct Row<'a> {
    name: &'a str,
    schema: Value,
    value: Value,
    print: fn(&Value) -> String,
    garde: Option<fn(&str)>,
}

impl<'a> Row<'a> {
    fn new(name: &'a str, value: Value) -> Self {
        Self { name, schema: Value::Null, value, print: Value::to_string, garde: None }
    }

    fn typed<T: StructuredOutput>(self) {
        Self { schema: T::schema(), ..self }.run::<T>(&T::from_json);
    }

    fn run<T: StructuredOutput>(self, ours: &dyn Fn(&str) -> Result<T, Error>) {
        if !is_wanted(self.name) {
            return;
        }
        let (mut spoilt, mut inputs) = (self.value.clone(), Inputs::default());
        (0..3).for_each(|_| inputs.spoil(&mut spoilt));
        let (valid, invalid) = ((self.print)(&self.value), (self.print)(&spoilt));
        assert!(ours(&valid).is_ok() && ours(&invalid).is_err(), "{}", self.name);

        let mut groups: [Vec<Contender<'_>>; 6] = [
            vec![contender(|| ours(&valid))],
            vec![contender(|| serde_json::from_str::<T>(&valid).unwrap())],
            self.garde.iter().map(|check| contender(|| check(&valid))).collect(),
            peers::jsonschema::<T>(&self.schema, &valid),
            vec![contender(|| ours(&invalid))],
            peers::jsonschema::<T>(&self.schema, &invalid),
        ];
        let sizes = groups.each_ref().map(Vec::len);
        let mut times = race(&mut groups.iter_mut().flat_map(std::mem::take).collect::<Vec<_>>()).into_iter();
        let [ours, serde, garde, jsonschema, ours_invalid, jsonschema_invalid] =
            sizes.map(|size| times.by_ref().take(size).reduce(f64::min));
        let ratio = |a: Option<f64>, b: Option<f64>| a.zip(b).map_or("".into(), |(a, b)| format!("{:.2}", a / b));
        let ratios =
            [ratio(ours, serde), ratio(garde, serde), ratio(jsonschema, ours), ratio(jsonschema_invalid, ours_invalid)];
        println!("| {} | {} | {} |", self.name, valid.len(), ratios.join(" | "));
    }
}

fn main() {
    println!("| Input | Bytes | ours ÷ serde_json | garde ÷ serde_json | jsonschema ÷ ours | the same, with issues |");
    println!("|---|--:|--:|--:|--:|--:|");
    let inputs = &mut Inputs::default();
    let invoice = inputs.invoice(20);
    Row { garde: garde!(Ticket), ..Row::new("ticket", inputs.ticket()) }.typed::<Ticket>();
    Row { garde: garde!(Invoice), ..Row::new("invoice", invoice.clone()) }.typed::<Invoice>();
    Row { garde: garde!(Vec<Invoice>), ..Row::new("1 MB list", inputs.invoices(1 << 20)) }.typed::<Vec<Invoice>>();
    Row { garde: garde!(Document), ..Row::new("CJK with escapes", inputs.document(20)) }.typed::<Document>();
    Row::new("shuffled keys", inputs.shuffled(invoice.clone())).typed::<Invoice>();
    Row { print: |value| format!("{value:#}"), ..Row::new("pretty-printed", invoice.clone()) }.typed::<Invoice>();
    for (size, scale) in [("small", 1), ("large", 200)] {
        let name = |shape| format!("{shape}, {size}");
        Row::new(&name("maps"), inputs.stock(5 * scale)).typed::<Stock>();
        Row::new(&name("untagged unions"), inputs.list(40 * scale, Inputs::cell)).typed::<Vec<Cell>>();
        Row::new(&name("recursion"), inputs.tree(if scale == 1 { 3 } else { 8 })).typed::<Tree>();
        Row::new(&name("flatten"), inputs.list(20 * scale, Inputs::shipment)).typed::<Vec<Shipment>>();
        Row::new(&name("200 fields"), inputs.list(scale, Inputs::wide)).typed::<Vec<Wide>>();

        let schema = Vec::<Invoice>::schema();
        let contract = Contract::from_schema(schema.clone()).unwrap();
        Row { schema, ..Row::new(&name("run-time schema"), inputs.invoices(3000 * scale)) }
            .run::<Value>(&|text| contract.from_json(text));

        // The others only read the wire form. We also undo it, and check the result against the contract.
        let lowered = Stock::contract().unwrap().lower(&Dialect::OPENAI).unwrap();
        let wire = lowered.encode(&inputs.stock(5 * scale)).unwrap();
        Row { schema: lowered.schema().clone(), ..Row::new(&name("lowered reply"), wire) }
            .run::<Value>(&|text| lowered.decode(text));
    }
}

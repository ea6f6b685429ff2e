//! The business stage.
#![allow(dead_code)]

use std::collections::BTreeMap;

use serde::Deserialize;
use structured_core::testing::Scripted;
use structured_core::{Patch, StructuredOutput, Violation, grounded};
use structured_tests::types::Page;

use crate::{NONE, issues};

#[derive(Clone, Debug, PartialEq, Deserialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
#[structured(rule = is_not_empty)]
struct Line {
    unit_count: u8,
}

fn is_not_empty(line: &Line) -> Result<(), Violation> {
    if line.unit_count > 0 { Ok(()) } else { Err(Violation::new("empty", "order at least one").at("unit_count")) }
}

#[test]
fn nested_rules_run_wherever_the_type_is_and_report_json_names() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        One(Line),
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(rename_all = "lowercase")]
    enum External {
        Two(u8, Line),
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[serde(rename_all = "camelCase")]
    struct Order {
        order_lines: Vec<Line>,
        by_shop: BTreeMap<String, Option<Box<Line>>>,
        page: Page<Line>,
        choices: (Adjacent, External),
        gift: Patch<Line>,
        #[serde(flatten)]
        own: Line,
    }
    let json = r#"{"orderLines":[{"unitCount":1},@],"byShop":{"north":@},"page":{"items":[@]},
        "choices":[{"t":"One","c":@},{"two":[1,@]}],"gift":@,"unitCount":0}"#;
    let error = Order::from_json(&json.replace('@', r#"{"unitCount":0}"#)).unwrap_err();
    let places =
        ["orderLines[1].", "byShop.north.", "page.items[0].", "choices[0].c.", "choices[1].two[1].", "gift.", ""];
    assert!(error.to_string().contains("empty at byShop.*.unitCount"), "{error}");
    assert_eq!(issues::<()>(Err(error)), places.map(|place| format!("empty {place}unitCount")));
}

#[test]
fn rules_run_only_after_the_schema_stage_has_passed() {
    assert_eq!(issues(Vec::<Line>::from_json(r#"[{"unitCount":0},{"unitCount":-1}]"#)), ["out_of_range [1].unitCount"]);
}

#[test]
fn a_rule_may_take_a_borrowed_form_and_give_several_violations() {
    struct Shop<'a> {
        banned: &'a [&'a str],
    }
    fn is_allowed(word: &str, shop: &Shop<'_>) -> bool {
        !shop.banned.contains(&word)
    }
    fn is_sorted(words: &[String]) -> Result<(), Vec<Violation>> {
        let unsorted = (1..words.len()).filter(|at| words[*at] < words[at - 1]);
        let violations: Vec<_> = unsorted.map(|at| Violation::new("unsorted", "out of order").at(at)).collect();
        if violations.is_empty() { Ok(()) } else { Err(violations) }
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[structured(context = Shop<'_>)]
    struct Words {
        #[structured(rule = is_allowed, rule = is_sorted)]
        words: Vec<String>,
        #[structured(rule = |n: &u8| n.is_multiple_of(2))]
        even: Option<u8>,
    }
    let check = |json| issues(Vec::<Words>::from_json_with(json, &Shop { banned: &["b"] }));
    assert_eq!(check(r#"[{"words":["a"]}]"#), NONE);
    assert_eq!(
        check(r#"[{"words":["c","b","a"],"even":1}]"#),
        ["rejected [0].words[1]", "unsorted [0].words[1]", "unsorted [0].words[2]", "rejected [0].even"]
    );
}

#[test]
fn a_context_may_be_a_trait_object_and_reaches_through_a_generic_type() {
    trait Clock: Sync {
        fn year(&self) -> u16;
    }
    impl Clock for &u16 {
        fn year(&self) -> u16 {
            **self
        }
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[structured(context = dyn Clock)]
    struct Born(#[structured(rule = is_past)] u16);
    fn is_past(year: &u16, clock: &dyn Clock) -> bool {
        *year <= clock.year()
    }
    let now = 2027;
    assert_eq!(issues(Page::<Born>::from_json_with(r#"{"items":[2000,2100]}"#, &&now)), ["rejected items[1]"]);
}

#[test]
fn an_invented_quote_is_repaired_without_showing_the_context() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[structured(context = str)]
    struct Evidence {
        #[structured(rule = grounded)]
        quotes: Vec<String>,
    }
    let provider = Scripted::new([r#"{"quotes":["无法登录","came on Friday"]}"#, r#"{"quotes":["came  on Monday"]}"#]);
    let evidence =
        Evidence::complete_with(&provider, "Quote it.", "It came on\nMonday. 无法\n登录. PRIVATE").blocking().unwrap();
    assert_eq!(evidence.quotes, ["came  on Monday"]);
    let repair = format!("{:?}", provider.requests()[1]);
    assert!(
        repair.contains("quotes[1]: expected words copied")
            && !repair.contains("quotes[0]")
            && !repair.contains("PRIVATE")
    );
}

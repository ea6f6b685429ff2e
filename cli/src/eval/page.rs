//! An evaluation as one page that needs no other file and runs no script. The templates escape every value.

use std::collections::{BTreeSet, HashMap};

use maud::{DOCTYPE, Html, html};
use serde_json::Value;
use structured_core::eval::{Confusion, Counts, Difference, FieldScore, Score, Separation, WrongRow};

use crate::terminal;

/// With more values than this, a confusion table is written as a list of its cells.
const MAX_TABLE_VALUES: usize = 60;

pub fn render(contract: &str, runs: &[(String, Score)], difference: Option<Difference>) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Evaluation of " (contract) }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) }
            }
            body {
                h1 { "Evaluation of " (contract) }
                @if let Some(difference) = difference {
                    p.verdict { (difference) "." }
                }
                @for (position, (name, score)) in runs.iter().enumerate() {
                    section {
                        h2 { @if runs.len() > 1 { span.muted { "Run " (position + 1) " " } } (name) }
                        (headline(score))
                        (fields(score))
                        @for field in score.fields.iter().filter(|field| !field.confusion.is_empty()) {
                            (confusion(field))
                        }
                        (wrong_rows(&score.wrong_rows))
                    }
                }
            }
        }
    };
    page.into_string()
}

fn headline(score: &Score) -> Html {
    let card = |name: &str, figure: String, note: String| html! { .card { .muted { (name) } b { (figure) } small { (note) } } };
    html! {
        .cards {
            (card("F1", percent(score.total.f1()), format!("95% interval {} to {}", percent(score.low), percent(score.high))))
            (card("Precision", percent(score.total.precision()), "of the answers' facts are right".into()))
            (card("Recall", percent(score.total.recall()), "of the labels' facts are found".into()))
            (card("Exact rows", score.exact.to_string(), format!("of {}, of which {} are valid", score.rows, score.valid)))
            (card("The commonest answer", percent(score.baseline.f1()), "F1 with no model".into()))
            @if let Some(tokens) = score.tokens_per_right_value() {
                (card("Tokens", format!("{tokens:.0}"), "per right value".into()))
            }
            @if let Some(auroc) = score.confidence.and_then(|separation| separation.auroc) {
                (card("Confidence", format!("{auroc:.2}"), "AUROC, where 0.5 is a coin".into()))
            }
        }
        @if let Some(separation) = score.confidence { p { (threshold(separation)) } }
    }
}

fn threshold(Separation { wanted_precision, threshold, .. }: Separation) -> String {
    match threshold {
        Some(threshold) => format!(
            "A confidence of at least {} keeps {} of the rows, and {} of those are exact.",
            threshold.min_confidence,
            percent(threshold.kept),
            percent(threshold.precision)
        ),
        None => format!("At no threshold of confidence are {} of the rows exact.", percent(wanted_precision)),
    }
}

fn parts(counts: Counts) -> [(&'static str, u64); 4] {
    [("right", counts.right), ("wrong", counts.wrong), ("missing", counts.missing), ("invented", counts.invented)]
}

fn fields(score: &Score) -> Html {
    html! {
        h3 { "Fields" }
        .scroll { table.fields {
            thead { tr {
                th { "Field" } th {}
                @for (name, _) in parts(score.total) { th { i class=(name) {} (name) } }
                th { "precision" } th { "recall" } th { "F1" }
            } }
            tbody { @for FieldScore { path, counts, .. } in &score.fields { tr {
                th scope="row" { code { (path) } }
                td { .bar { @for (name, count) in parts(*counts) { i class=(name) style={ "flex:" (count) } {} } } }
                @for (_, count) in parts(*counts) { td.zero[count == 0] { (count) } }
                td { (percent(counts.precision())) } td { (percent(counts.recall())) } td { b { (percent(counts.f1())) } }
            } } }
        } }
    }
}

fn confusion(field: &FieldScore) -> Html {
    // Null goes last, and apart from a string that spells it.
    let key = |value: &Value| (value.is_null(), value.as_str().map_or_else(|| value.to_string(), visible));
    let values = BTreeSet::from_iter(field.confusion.iter().flat_map(|cell| [key(&cell.expected), key(&cell.answer)]));
    let counts: HashMap<_, _> =
        field.confusion.iter().map(|cell| ((key(&cell.expected), key(&cell.answer)), cell.count)).collect();
    let most = counts.values().copied().max().unwrap_or(1) as f64;
    let name = |(is_null, text): &(bool, String)| html! { @if *is_null { span.muted { "no value" } } @else { bdi { (text) } } };
    html! {
        h3 { "Confusions in " code { (field.path) } }
        @if values.len() > MAX_TABLE_VALUES {
            (confusion_list(&field.confusion))
        } @else {
            p.muted { "A row for each label, and a column for each answer." }
            .scroll { table.confusion {
                thead { tr { td {} @for answer in &values { th scope="col" { div { (name(answer)) } } } } }
                tbody { @for expected in &values { tr {
                    th scope="row" { (name(expected)) }
                    @for answer in &values {
                        @if let Some(count) = counts.get(&(expected.clone(), answer.clone())) {
                            td class=(if expected == answer { "hit" } else { "miss" })
                                style=(format!("--share:{:.2}", (*count as f64 / most).sqrt())) { (count) }
                        } @else { td {} }
                    }
                } } }
            } }
        }
    }
}

fn confusion_list(cells: &[Confusion]) -> Html {
    let mut cells = Vec::from_iter(cells.iter().filter(|cell| cell.expected != cell.answer));
    cells.sort_by_key(|cell| std::cmp::Reverse(cell.count));
    html! {
        table.pairs {
            thead { tr { th { "Times" } th { "Label" } th { "Answer" } } }
            tbody { @for cell in cells { tr { td { (cell.count) } td { (value(&cell.expected)) } td { (value(&cell.answer)) } } } }
        }
    }
}

fn wrong_rows(rows: &[WrongRow]) -> Html {
    html! {
        h3 { "Wrong rows " span.muted { (rows.len()) } }
        @for row in rows {
            article {
                code.muted { (value_text(&row.label.id)) }
                p.prompt dir="auto" { (terminal::lines(row.label.prompt.replace("\r\n", "\n").replace('\t', "    ")).trim_end()) }
                @if let Some(problem) = &row.problem { p.problem { (visible(problem)) } }
                table.pairs {
                    thead { tr { th { "Field" } th { "Label" } th { "Answer" } } }
                    tbody { @for mismatch in &row.mismatches { tr {
                        td { code { (mismatch.path) } }
                        td.label { (value(&mismatch.expected)) }
                        td.answer { (value(&mismatch.answer)) }
                    } } }
                }
                details {
                    summary { "Both values in full" }
                    .both {
                        pre { (pretty(&row.label.expected)) }
                        pre { (row.answer.as_ref().map(pretty).unwrap_or_default()) }
                    }
                }
            }
        }
    }
}

fn value(value: &Value) -> Html {
    html! { @if value.is_null() { span.muted { "no value" } } @else { bdi { (value_text(value)) } } }
}

fn value_text(value: &Value) -> String {
    visible(&value.to_string())
}

fn pretty(value: &Value) -> String {
    terminal::lines(format_args!("{value:#}"))
}

/// Control characters are spelled out, since they would be hidden or would reorder the page.
fn visible(text: &str) -> String {
    terminal::escape(text).to_string()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

//! Real dates, checked against a clock that the application hands in.

use jiff::civil::{Date, date};
use serde::Deserialize;
use structured_core::{StructuredOutput, Violation};

struct Clock {
    today: Date,
}

/// The days of a stay.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
#[structured(context = Clock, rule = ends_after_it_starts)]
struct Stay {
    #[structured(rule = not_in_the_past)]
    check_in: Date,
    check_out: Date,
}

fn not_in_the_past(day: &Date, clock: &Clock) -> Result<(), Violation> {
    if *day >= clock.today { Ok(()) } else { Err(Violation::new("in_the_past", "this day has passed")) }
}

fn ends_after_it_starts(stay: &Stay) -> Result<(), Violation> {
    if stay.check_out > stay.check_in {
        return Ok(());
    }
    // The wording gives nothing away, so the model may see it and try again.
    Err(Violation::new("ends_too_soon", "expected a day after checkIn").at("check_out").repairable())
}

fn check(check_in: &str, check_out: &str) -> Result<Stay, structured_core::Error> {
    let json = serde_json::json!({ "checkIn": check_in, "checkOut": check_out });
    Stay::from_json_with(&json.to_string(), &Clock { today: date(2027, 2, 10) })
}

fn main() {
    for (check_in, check_out) in
        [("2027-02-10", "2027-02-14"), ("2027-02-09", "2027-02-01"), ("2027-02-27", "2027-02-30")]
    {
        match check(check_in, check_out) {
            Ok(stay) => println!("{stay:?}"),
            Err(error) => println!("{}", error.explain()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn issues(check_in: &str, check_out: &str) -> Vec<String> {
        check(check_in, check_out)
            .unwrap_err()
            .issues()
            .iter()
            .map(|issue| format!("{} {}", issue.code, issue.path))
            .collect()
    }

    #[test]
    fn a_stay_starts_today_or_later_and_ends_after_that() {
        assert_eq!(check("2027-02-10", "2027-02-11").unwrap().check_out, date(2027, 2, 11));
        assert_eq!(issues("2027-02-09", "2027-02-01"), ["in_the_past checkIn", "ends_too_soon checkOut"]);
    }

    #[test]
    fn rules_wait_for_the_schema_stage() {
        assert_eq!(issues("2020-01-01", "2027-02-30"), ["invalid_format checkOut"]);
    }
}

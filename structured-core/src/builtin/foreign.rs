//! Other crates' types, each behind the feature of that name.

#[cfg(feature = "chrono")]
mod chrono {
    use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};

    use crate::builtin::{leaf, scalars::formatted};

    leaf!(NaiveDate, Text, |builder| formatted("date"), key: ToString::to_string);
    leaf!(NaiveTime, Text, |builder| formatted("partial-time"));
    leaf!(NaiveDateTime, Text, |builder| formatted("partial-date-time"));
    leaf!(DateTime<Utc>, Text, |builder| formatted("date-time"));
    leaf!(DateTime<FixedOffset>, Text, |builder| formatted("date-time"));
}

#[cfg(feature = "jiff")]
mod jiff {
    use jiff::{Span, Timestamp, civil};

    use crate::builtin::{leaf, scalars::formatted};

    leaf!(civil::Date, Text, |builder| formatted("date"), key: ToString::to_string);
    leaf!(civil::Time, Text, |builder| formatted("partial-time"));
    leaf!(civil::DateTime, Text, |builder| formatted("partial-date-time"));
    leaf!(Timestamp, Text, |builder| formatted("date-time"));
    leaf!(Span, Text, |builder| formatted("duration"));
}

#[cfg(feature = "rust_decimal")]
mod rust_decimal {
    use crate::builtin::leaf;
    use crate::schema::{Kind, Length, Number, Pattern, Precision, Text};

    leaf!(rust_decimal::Decimal, Decimal, |builder| {
        // At most 28 digits, beyond which a `Decimal` rounds.
        let patterns = Pattern::new(r"^-?[0-9]{1,28}(\.[0-9]+)?$").into_iter().collect();
        let text = Kind::Text(Text { patterns, length: Length { min: 0, max: 29 }, ..Text::default() });
        Kind::union(vec![builder.nodes.add(text), builder.nodes.add(Kind::Number(Number::new(Precision::Decimal)))])
    });
}

/// Apart from a date, these are in the crate's own human-readable form, which is not RFC 3339.
#[cfg(feature = "time")]
mod time {
    use time::{Date, OffsetDateTime, PlainDateTime, Time, UtcDateTime};

    use crate::builtin::leaf;
    use crate::builtin::scalars::{formatted, parsed};

    const DATE: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
    const TIME: &str = r"[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{1,9}";
    const OFFSET: &str = "[+-][0-9]{2}:[0-9]{2}:[0-9]{2}";

    leaf!(Date, Text, |builder| formatted("date"), key: ToString::to_string);
    leaf!(Time, Text, |builder| parsed(builder, &format!("^{TIME}$"), "09:30:00.0"));
    leaf!(PlainDateTime, Text, |builder| parsed(builder, &format!("^{DATE} {TIME}$"), "2027-01-31 09:30:00.0"));
    leaf!(UtcDateTime, Text, |builder| parsed(builder, &format!("^{DATE} {TIME}$"), "2027-01-31 09:30:00.0"));
    leaf!(OffsetDateTime, Text, |builder| {
        parsed(builder, &format!("^{DATE} {TIME} {OFFSET}$"), "2027-01-31 09:30:00.0 +01:00:00")
    });
}

#[cfg(feature = "url")]
super::leaf!(url::Url, Text, |builder| super::scalars::formatted("uri"), key: ToString::to_string);

#[cfg(feature = "uuid")]
super::leaf!(uuid::Uuid, Text, |builder| super::scalars::formatted("uuid"), key: ToString::to_string);

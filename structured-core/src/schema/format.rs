//! String formats. Each is its RFC's grammar as one pattern, so that a frontend can run the very same check.

use std::sync::OnceLock;

use super::Pattern;

#[derive(Debug)]
pub(crate) struct StringFormat {
    pub name: &'static str,
    /// Whether JSON Schema defines it. Any other is exported with its pattern.
    pub standard: bool,
    /// A valid value, for messages.
    pub example: &'static str,
    /// The most characters that it allows beyond what the pattern says.
    pub max_length: usize,
    grammar: fn() -> String,
    compiled: OnceLock<Option<Pattern>>,
}

static FORMATS: [StringFormat; 13] = [
    StringFormat::standard("date", "2027-01-31", date),
    StringFormat::standard("time", "09:30:00Z", time),
    StringFormat::standard("date-time", "2027-01-31T09:30:00Z", || format!("{}[Tt]{}", date(), time())),
    StringFormat::standard("duration", "P1DT12H", duration),
    StringFormat::standard("email", "name@example.com", email).at_most(254),
    StringFormat::standard("hostname", "example.com", hostname).at_most(253),
    StringFormat::standard("ipv4", "192.0.2.1", ipv4),
    StringFormat::standard("ipv6", "2001:db8::1", ipv6),
    StringFormat::standard("uri", "https://example.com/page", uri),
    StringFormat::standard("uuid", "123e4567-e89b-12d3-a456-426614174000", || {
        format!("{HEX}{{8}}(?:-{HEX}{{4}}){{3}}-{HEX}{{12}}")
    }),
    StringFormat::custom("ip", "192.0.2.1", || format!("{}|{}", ipv4(), ipv6())),
    StringFormat::custom("partial-time", "09:30:00", || CLOCK.into()),
    StringFormat::custom("partial-date-time", "2027-01-31T09:30:00", || format!("{}T{CLOCK}", date())),
];

impl StringFormat {
    const fn standard(name: &'static str, example: &'static str, grammar: fn() -> String) -> Self {
        Self { name, standard: true, example, max_length: usize::MAX, grammar, compiled: OnceLock::new() }
    }

    const fn custom(name: &'static str, example: &'static str, grammar: fn() -> String) -> Self {
        let mut format = Self::standard(name, example, grammar);
        format.standard = false;
        format
    }

    const fn at_most(mut self, max_length: usize) -> Self {
        self.max_length = max_length;
        self
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    pub fn standard_names() -> impl Iterator<Item = &'static str> + Clone {
        FORMATS.iter().filter(|format| format.standard).map(|format| format.name)
    }

    /// The version in one of Pydantic's formats `uuid1` to `uuid8`.
    pub fn uuid_version(name: &str) -> Option<&str> {
        name.strip_prefix("uuid").filter(|version| matches!(version.as_bytes(), [b'1'..=b'8']))
    }

    /// The anchored ECMA-262 pattern.
    pub fn pattern(&self) -> String {
        format!("^(?:{})$", (self.grammar)())
    }

    pub fn is_match(&self, text: &str) -> bool {
        let pattern = self.compiled.get_or_init(|| Pattern::new(&self.pattern()).ok());
        text.len() <= self.max_length && pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }
}

const HEX: &str = "[0-9A-Fa-f]";
const CLOCK: &str = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?";

/// RFC 3339, with each month's own length.
fn date() -> String {
    let by_four = "0[48]|[2468][048]|[13579][26]";
    let leap_day = format!(r"(?:\d\d(?:{by_four})|(?:00|{by_four})00)-02-29");
    let other_day = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31";
    format!(r"(?:\d{{4}}-(?:{other_day})|{leap_day})")
}

/// RFC 3339. A leap second must be written in UTC.
fn time() -> String {
    format!(r"(?:{CLOCK}(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)|23:59:60(?:\.\d+)?(?:[Zz]|[+-]00:00))")
}

/// RFC 3339, appendix A.
fn duration() -> String {
    let time = r"T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)";
    format!(r"P(?:(?:\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D)(?:{time})?|{time}|\d+W)")
}

/// RFC 1123.
fn hostname() -> String {
    let label = "[0-9A-Za-z](?:[0-9A-Za-z-]{0,61}[0-9A-Za-z])?";
    format!(r"{label}(?:\.{label})*")
}

/// RFC 5321.
fn email() -> String {
    let atom = "[0-9A-Za-z!#$%&'*+/=?^_`{|}~-]+";
    let quoted = r#""(?:[ !#-\[\]-~]|\\[ -~])*""#;
    format!(r"(?:{atom}(?:\.{atom})*|{quoted})@(?:{}|\[(?:{}|IPv6:{})\])", hostname(), ipv4(), ipv6())
}

fn ipv4() -> String {
    let octet = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
    format!(r"{octet}(?:\.{octet}){{3}}")
}

/// RFC 3986: eight groups, where `::` stands for one or more.
fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let up_to = |count: usize| match count {
        0 => String::new(),
        _ => format!("(?:(?:{group}:){{0,{}}}{group})?", count - 1),
    };
    let heads: Vec<_> = (0..=5).map(|before| format!("{}::(?:{group}:){{{}}}", up_to(before), 5 - before)).collect();
    let heads = heads.join("|");
    let last_two = format!("(?:{group}:{group}|{})", ipv4());
    format!("(?:(?:(?:{group}:){{6}}|{heads}){last_two}|{}::{group}|{}::)", up_to(6), up_to(7))
}

/// RFC 3986, with a scheme.
fn uri() -> String {
    let with = |extra: &str| format!(r"(?:[\w.~!$&'()*+,;={extra}-]|%{HEX}{{2}})");
    let name = with("");
    let user = with(":");
    let segment = with(":@");
    let path = with(":@/");
    let query = with(":@/?");
    let host = format!(r"(?:\[(?:{}|[Vv]{HEX}+\.[\w.~!$&'()*+,;=:-]+)\]|{name}*)", ipv6());
    let rest = format!(r"//(?:{user}*@)?{host}(?::\d*)?(?:/{path}*)?|/?(?:{segment}{path}*)?");
    format!(r"[A-Za-z][0-9A-Za-z+.-]*:(?:{rest})(?:\?{query}*)?(?:#{query}*)?")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_format_accepts_its_example() {
        for format in &super::FORMATS {
            assert!(format.is_match(format.example), "{}", format.name);
            assert!(!format.is_match(&format!("{}\n", format.example)), "{}", format.name);
        }
    }
}

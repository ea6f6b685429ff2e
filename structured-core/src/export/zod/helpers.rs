//! The functions of `helpers.ts`, which a module carries if it uses them.

use foldhash::HashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    Exact,
    Patterned,
    Unique,
    Constant,
    MultipleOf,
    ShortDecimal,
    DecimalIs,
}

impl Helper {
    pub fn name(self) -> &'static str {
        self.functions()[0]
    }

    /// Its own function, and those that it calls.
    fn functions(self) -> &'static [&'static str] {
        match self {
            Self::Exact => &["exact"],
            Self::Patterned => &["patterned", "exact"],
            Self::Unique => &["unique", "canonical"],
            Self::Constant => &["constant", "canonical"],
            Self::MultipleOf => &["multipleOf", "decimal"],
            Self::ShortDecimal => &["shortDecimal", "decimal"],
            Self::DecimalIs => &["decimalIs", "decimal"],
        }
    }
}

/// The functions that `used` needs, each with its comment and without its `export`.
pub(super) fn source(used: &HashSet<Helper>) -> impl Iterator<Item = String> {
    let is_needed = |code: &&str| {
        let declares =
            |name: &&str| ["(", "<"].iter().any(|next| code.contains(&format!("export function {name}{next}")));
        used.iter().flat_map(|helper| helper.functions()).any(declares)
    };
    let functions = include_str!("../frontend/helpers.ts").split("\n\n/**").skip(1).filter(is_needed);
    functions.map(|code| format!("/**{}", code.trim_end().replace("export function", "function")))
}

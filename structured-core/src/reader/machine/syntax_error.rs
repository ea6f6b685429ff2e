use super::MAX_BLANK_RUN;
use crate::issue::Defect;
use crate::json::lex::Halt;

/// Where the text stopped being JSON. Cheap to make, since prose can hold any number of brackets that start no JSON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SyntaxError {
    pub(super) halt: Halt,
    pub(super) at: usize,
    pub(super) depth_limit: usize,
}

impl SyntaxError {
    pub fn too_blank(at: usize) -> Self {
        Self { halt: Halt::TooBlank, at, depth_limit: 0 }
    }

    /// Whether the text passed a limit, rather than just not being JSON.
    pub fn is_past_limit(self) -> bool {
        matches!(self.halt, Halt::TooDeep | Halt::TooBlank)
    }

    #[cold]
    pub fn defect(self, text: &str) -> Defect {
        let (code, problem, offset) = match self.halt {
            Halt::EndOfText => ("invalid_json", "the text ends before the JSON does".into(), text.len()),
            Halt::Expected(expected) => ("invalid_json", format!("expected {expected}"), self.at),
            Halt::TooDeep => ("too_deep", format!("nested over {} deep", self.depth_limit), self.at),
            Halt::TooBlank => ("invalid_json", format!("over {MAX_BLANK_RUN} characters of white space"), self.at),
        };
        let before = text.get(..offset).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}').chars().count() + 1;
        Defect::syntax(code, format!("{problem} at line {line}, column {column}"), Some(offset))
    }
}

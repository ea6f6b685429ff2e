//! The delimiters that open models put around their reasoning, where no server has taken it out.

/// What opens reasoning, and what ends it. Letter case does not count.
///
/// An end also counts alone, since many chat templates open the block in the prompt. A format made of channels
/// has the start of the answer's channel as its end.
const FAMILIES: &[(&str, &str)] = &[
    // DeepSeek, Qwen, GLM, Kimi K2, MiniMax M2, Nemotron, Phi, OLMo and most others.
    ("<think>", "</think>"),
    // Models that were told to reason in the prompt.
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    // gpt-oss. Its commentary channel holds calls to tools. The last row is what is left without special tokens.
    ("<|channel|>analysis", "<|channel|>final"),
    ("<|channel|>commentary", "<|channel|>final"),
    ("assistantanalysis", "assistantfinal"),
    // Gemma 4, and MedGemma.
    ("<|channel>", "<channel|>"),
    ("<unused94>", "<unused95>"),
    // Mistral.
    ("[THINK]", "[/THINK]"),
    // Kimi VL, and K3.
    ("◁think▷", "◁/think▷"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    // Command A.
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    // Granite 3.
    ("Here is my thought process:", "Here is my response:"),
    ("Here's my thought process:", "Here's my response:"),
    // Hunyuan 3, whose tags end in a suffix.
    ("<think:", "</think:"),
    // Seed-OSS, MiniMax M3, ERNIE 5, LongCat and EXAONE Deep.
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<ernie:think>", "</ernie:think>"),
    ("<longcat_think>", "</longcat_think>"),
    ("<thought>", "</thought>"),
    // K2, which has a tag for each effort.
    ("<ifm|think>", "</ifm|think>"),
    ("<ifm|think_fast>", "</ifm|think_fast>"),
    ("<ifm|think_faster>", "</ifm|think_faster>"),
    // Apertus, Apriel, Solar Open, OpenThinker, Inkling, Muse and Ergo.
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
    ("<|think|>", "<|content|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|content_thinking|>", "<|content_text|>"),
    ("to=self<|message|>", "to=user<|message|>"),
    ("<ctrl1>", "<ctrl2>"),
];

/// Whether a delimiter can start with each byte, which spares most bytes a look at the table.
const FIRST_BYTES: [bool; 256] = {
    let mut all = [false; 256];
    let mut index = 0;
    while index < 2 * FAMILIES.len() {
        let (open, close) = FAMILIES[index / 2];
        let first = if index % 2 == 0 { open } else { close }.as_bytes()[0];
        all[first.to_ascii_lowercase() as usize] = true;
        all[first.to_ascii_uppercase() as usize] = true;
        index += 1;
    }
    all
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Delimiter {
    /// Reasoning starts, and lasts until `close`.
    Open { length: usize, close: &'static str },
    /// All that came before was reasoning.
    Close { length: usize },
    /// The text ends in what may be the start of one.
    Unfinished,
}

/// The delimiter that `rest` starts with. Unless the text `is_final`, more may follow it.
#[inline]
pub(super) fn delimiter(rest: &[u8], is_final: bool) -> Option<Delimiter> {
    if !FIRST_BYTES[usize::from(*rest.first()?)] {
        return None;
    }
    let mut unfinished = None;
    for &(open, close) in FAMILIES {
        let opening = Delimiter::Open { length: open.len(), close };
        for (word, delimiter) in [(open, opening), (close, Delimiter::Close { length: close.len() })] {
            let shared = word.len().min(rest.len());
            if !rest[..shared].eq_ignore_ascii_case(&word.as_bytes()[..shared]) {
                continue;
            }
            if shared == word.len() {
                return Some(delimiter);
            }
            unfinished = Some(Delimiter::Unfinished);
        }
    }
    unfinished.filter(|_| !is_final)
}

/// The part of `body` inside the special tokens, such as `<|message|>` and `<|return|>`, that frame an answer.
pub(super) fn unframed(body: &str) -> std::ops::Range<usize> {
    let mut inner = body.trim_start();
    while let Some((_, rest)) = inner.strip_prefix("<|").and_then(|token| token.split_once("|>")) {
        inner = rest.trim_start();
    }
    let start = body.len() - inner.len();
    while let Some((rest, _)) = inner.trim_end().strip_suffix("|>").and_then(|token| token.rsplit_once("<|")) {
        inner = rest;
    }
    start..start + inner.len()
}

//! TypeScript's spelling and layout. Every piece of a user's text goes through here, and stays text.

use serde_json::Value;

use crate::schema::identifier;

/// The longest list that is written on one line.
const WIDTH: usize = 80;

/// What cannot name a type: keywords, built-in types, and what the exports use themselves.
const RESERVED: &str = "Partial Record abstract any arguments as asserts await bigint boolean break case catch class \
    const continue debugger declare default delete do else enum eval export extends false finally for from function \
    if implements import in infer instanceof interface intrinsic keyof let never new null number object package \
    private protected public readonly return static string super switch symbol this throw true try type typeof \
    undefined unique unknown var void while with yield z";

pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

/// `line_item` and `Line item` give `LineItem`.
pub(super) fn type_name(name: &str) -> String {
    let capitalised = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
    let name: String = identifier(name).split('_').filter(|word| !word.is_empty()).map(capitalised).collect();
    identifier(&if is_reserved(&name) { name + "Type" } else { name })
}

pub(super) fn string(text: &str) -> String {
    json(&text.into())
}

pub(super) fn json(value: &Value) -> String {
    visible(&value.to_string())
}

/// `text` with an escape for each character that ends a line, or could disguise the code around it.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}') {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
}

/// A key in a type or an object literal.
pub(super) fn key(name: &str) -> String {
    match name {
        // In a literal, any other spelling sets the prototype.
        "__proto__" => format!("[{}]", string(name)),
        _ if is_identifier(name) => name.into(),
        _ => string(name),
    }
}

/// One line of a comment. A leading `@` would make a tag, or a directive such as `@ts-ignore`.
pub(super) fn prose(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in visible(&line.replace('\t', " ")).trim_end().chars() {
        if (c == '/' && text.ends_with('*')) || (c == '@' && !text.ends_with(char::is_alphanumeric)) {
            text.push('\\');
        }
        text.push(c);
    }
    text
}

/// `code` under a doc comment of `lines`, which are [`prose`].
pub(super) fn documented(lines: &[String], code: &str) -> String {
    match lines {
        [] => code.into(),
        [line] => format!("/** {line} */\n{code}"),
        _ => {
            let lines: String = lines.iter().map(|line| format!(" * {line}").trim_end().to_owned() + "\n").collect();
            format!("/**\n{lines} */\n{code}")
        }
    }
}

pub(super) fn indent(text: &str) -> String {
    format!("  {}", text.replace('\n', "\n  "))
}

pub(super) fn fits_a_line(items: &[String]) -> bool {
    items.iter().map(|item| item.len() + 2).sum::<usize>() <= WIDTH && !items.iter().any(|item| item.contains('\n'))
}

/// `[a, b]`, or an item on each line.
pub(super) fn list(items: &[String]) -> String {
    if fits_a_line(items) { format!("[{}]", items.join(", ")) } else { format!("[\n{}]", lines(items, ',')) }
}

/// `function(a, b)`, or an argument on each line.
pub(super) fn call(function: &str, arguments: &[String]) -> String {
    if fits_a_line(arguments) {
        format!("{function}({})", arguments.join(", "))
    } else {
        format!("{function}(\n{})", lines(arguments, ','))
    }
}

/// `{ a, b }`, or a [`block`].
pub(super) fn braces(members: &[String], separator: char) -> String {
    match members.len() {
        1..=3 if fits_a_line(members) => format!("{{ {} }}", members.join(&format!("{separator} "))),
        _ => block(members, separator),
    }
}

/// Braces with a member on each line.
pub(super) fn block(members: &[String], separator: char) -> String {
    if members.is_empty() { "{}".into() } else { format!("{{\n{}}}", lines(members, separator)) }
}

fn lines(items: &[String], separator: char) -> String {
    items.iter().map(|item| format!("{}{separator}\n", indent(item))).collect()
}

//! Gives tokens the columns that they had before preprocessing, which moves them within their line.
//!
//! The tokens of a line are matched with its text from both ends. What is left between came from a
//! macro, and gets the column at which the two first differ.

use super::token::Token;

pub fn restore(tokens: &mut [Token], file: &str, original: &str) {
    let lines: Vec<&str> = original.trim_start_matches('\u{feff}').lines().collect();
    let is_same_line =
        |a: &Token, b: &Token| a.place.line == b.place.line && a.place.file == b.place.file;
    for own in tokens.chunk_by_mut(is_same_line).filter(|own| &*own[0].place.file == file) {
        if let Some(line) = lines.get((own[0].place.line as usize).wrapping_sub(1)) {
            align(own, line);
        }
    }
}

fn align(tokens: &mut [Token], line: &str) {
    let (mut rest, mut column, mut matched) = (line, 1, 0);
    for token in &mut *tokens {
        let next = without_blanks(rest);
        column += rest[..rest.len() - next.len()].chars().count();
        rest = next;
        token.place.column = column as u32;
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        match rest.strip_prefix(token.text) {
            Some(after) if !(token.text.ends_with(is_word) && after.starts_with(is_word)) => {
                rest = after
            }
            _ => break,
        }
        (column, matched) = (column + token.text.chars().count(), matched + 1);
    }
    let expanded = &mut tokens[matched..];
    expanded.iter_mut().for_each(|token| token.place.column = column as u32);
    let mut end = column + rest.chars().count();
    for token in expanded.iter_mut().rev() {
        let Some(before) = rest.trim_end().strip_suffix(token.text) else { break };
        end -= rest[before.len()..].chars().count();
        (rest, token.place.column) = (before, end as u32);
    }
}

/// `text` from its first character that is neither space nor in a comment.
fn without_blanks(mut text: &str) -> &str {
    while let Some((_, after)) =
        text.trim_start().strip_prefix("/*").and_then(|own| own.split_once("*/"))
    {
        text = after;
    }
    text.trim_start()
}

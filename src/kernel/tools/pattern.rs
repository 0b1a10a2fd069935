//! Glob patterns, matched one name at a time so that a walk enters only the directories that can match.
//!
//! `?` and `[…]` match one character, as in `fnmatch`; `globset` would match one byte.

use crate::kernel::failure::{Failure, Result};

const MAX_ALTERNATIVES: usize = 256;

/// The components of each alternative of a pattern, one after another, each alternative ending in `End`.
pub(super) struct Pattern {
    steps: Vec<Step>,
    starts: Vec<usize>,
}

enum Step {
    Name(Vec<Token>),
    /// `**`.
    AnyDepth,
    End {
        directories_only: bool,
    },
}

enum Token {
    Char(char),
    AnyChar,
    AnyText,
    Set { negated: bool, ranges: Vec<(char, char)> },
}

/// The steps that the next name may match.
pub(super) type States = Vec<usize>;

/// Splits a pattern into its leading directories without wildcards, and the rest.
pub(super) fn split_literal(pattern: &str) -> (&str, &str) {
    let literal = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.trim_end_matches('/').len());
    pattern.split_at(pattern[..literal].rfind('/').map_or(0, |slash| slash + 1))
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let mut pattern = Self { steps: Vec::new(), starts: Vec::new() };
        for alternative in expand_braces(text)? {
            pattern.starts.push(pattern.steps.len());
            let mut names: Vec<_> = alternative.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
            names.dedup_by(|a, b| (*a, *b) == ("**", "**"));
            if names.last() == Some(&"**") {
                names.push("*");
            }
            pattern.steps.extend(
                names.into_iter().map(|name| if name == "**" { Step::AnyDepth } else { Step::Name(parse(name)) }),
            );
            pattern.steps.push(Step::End { directories_only: alternative.ends_with('/') });
        }
        Ok(pattern)
    }

    pub fn start(&self) -> States {
        self.starts.clone()
    }

    /// Whether an entry matches, and the states for what lies in it: none if nothing there can match.
    pub fn advance(&self, states: &States, name: &[u8], is_directory: bool) -> (bool, States) {
        let name = String::from_utf8_lossy(name);
        let (mut matched, mut next) = (false, States::new());
        for &state in states {
            let any_depth = matches!(self.steps[state], Step::AnyDepth);
            next.extend((any_depth && is_directory).then_some(state));
            let state = state + usize::from(any_depth);
            if matches!(&self.steps[state], Step::Name(tokens) if is_match(tokens, &name)) {
                match self.steps[state + 1] {
                    Step::End { directories_only } => matched |= is_directory || !directories_only,
                    _ => next.extend(is_directory.then_some(state + 1)),
                }
            }
        }
        next.sort_unstable();
        next.dedup();
        (matched, next)
    }
}

/// Braces without a comma are ordinary characters, as in a shell.
fn expand_braces(text: &str) -> Result<Vec<String>> {
    let (mut pending, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = pending.pop() {
        match first_group(&text) {
            Some(marks) => {
                let (before, after) = (&text[..marks[0]], &text[marks[marks.len() - 1] + 1..]);
                let choices = marks.windows(2).take(MAX_ALTERNATIVES + 1);
                pending.extend(choices.map(|pair| format!("{before}{}{after}", &text[pair[0] + 1..pair[1]])));
            }
            None => done.push(text),
        }
        if pending.len() + done.len() > MAX_ALTERNATIVES {
            return Err(Failure::raise(
                "ValueError",
                format!("the pattern has more than {MAX_ALTERNATIVES} alternatives"),
            ));
        }
    }
    Ok(done)
}

/// The positions of the braces and commas of the first group that closes with a comma in it.
fn first_group(text: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (index, byte) in text.bytes().enumerate() {
        match (byte, open.last_mut()) {
            (b'{', _) => open.push(vec![index]),
            (b',', Some(marks)) => marks.push(index),
            (b'}', Some(marks)) if marks.len() > 1 => {
                marks.push(index);
                return open.pop();
            }
            (b'}', _) => drop(open.pop()),
            _ => {}
        }
    }
    None
}

fn parse(name: &str) -> Vec<Token> {
    let chars: Vec<char> = name.chars().collect();
    let last_bracket = chars.iter().rposition(|&c| c == ']').unwrap_or(0);
    let (mut tokens, mut index) = (Vec::new(), 0);
    while let Some(&c) = chars.get(index) {
        index += 1;
        let negated = matches!(chars.get(index), Some('!' | '^'));
        let first = index + usize::from(negated);
        tokens.push(match c {
            '*' if matches!(tokens.last(), Some(Token::AnyText)) => continue,
            '*' => Token::AnyText,
            '?' => Token::AnyChar,
            // The first member may be a `]`, and a set that never closes is ordinary text.
            '[' if first < last_bracket => {
                let end = (first + 1..last_bracket).find(|&end| chars[end] == ']').unwrap_or(last_bracket);
                index = end + 1;
                Token::Set { negated, ranges: ranges(&chars[first..end]) }
            }
            c => Token::Char(c),
        });
    }
    tokens
}

fn ranges(mut members: &[char]) -> Vec<(char, char)> {
    let mut ranges = Vec::new();
    while let [low, rest @ ..] = members {
        let (high, rest) = if let ['-', high, rest @ ..] = rest { (high, rest) } else { (low, rest) };
        ranges.push((*low, *high));
        members = rest;
    }
    ranges
}

/// Only the latest `*` is ever retried, so this takes at most the product of the two lengths.
fn is_match(mut tokens: &[Token], name: &str) -> bool {
    let mut chars = name.chars();
    let mut retry = None;
    loop {
        if let [Token::AnyText, rest @ ..] = tokens {
            tokens = rest;
            retry = Some((rest, chars.clone()));
        }
        let fits = match (tokens.first(), chars.next()) {
            (None, None) => return true,
            (Some(Token::Char(expected)), Some(c)) => *expected == c,
            (Some(Token::Set { negated, ranges }), Some(c)) => {
                ranges.iter().any(|range| (range.0..=range.1).contains(&c)) != *negated
            }
            (Some(_), Some(_)) => true,
            _ => false,
        };
        if fits {
            tokens = &tokens[1..];
        } else if let Some((after_star, from)) = &mut retry
            && from.next().is_some()
        {
            (tokens, chars) = (after_star, from.clone());
        } else {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A path that ends in a slash is a directory.
    fn matches(pattern: &str, path: &str) -> bool {
        let Ok(pattern) = Pattern::new(pattern) else { panic!("bad pattern") };
        let walk = |(_, states), name: &str| {
            pattern.advance(&states, name.trim_end_matches('/').as_bytes(), name.ends_with('/'))
        };
        path.split_inclusive('/').fold((false, pattern.start()), walk).0
    }

    #[test]
    fn patterns_match_as_in_a_shell() {
        for (pattern, path, expected) in [
            ("*.py", "a.py", true),
            ("*.py", ".hidden.py", true),
            ("*.py", "src/a.py", false),
            ("*.py", "a.pyc", false),
            ("**/*.py", "a.py", true),
            ("**/*.py", "a/b/c.py", true),
            ("a/**/c", "a/c", true),
            ("a/**", "a/", false),
            ("a/**", "a/b/c", true),
            ("**/**/c", "c", true),
            ("*/", "a", false),
            ("*/", "a/", true),
            ("caf?", "café", true),
            ("[à-ü]", "é", true),
            ("[!a-c]x", "bx", false),
            ("[]]", "]", true),
            ("[a", "[a", true),
            ("[[]id].tsx", "[id].tsx", true),
            ("*.{rs,toml}", "a.toml", true),
            ("{src/{a,b},c}/*", "src/b/x", true),
            ("{{name}}", "{{name}}", true),
            ("a\\*", "a\\b", true),
            ("*a*b", "xaxbxb", true),
            ("", "a", false),
        ] {
            assert_eq!(matches(pattern, path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn an_explosion_of_braces_is_refused() {
        assert!(Pattern::new(&"{a,b}".repeat(8)).is_ok());
        assert!(Pattern::new(&"{a,b}".repeat(3000)).is_err());
    }

    #[test]
    fn the_literal_start_is_whole_directories() {
        assert_eq!(split_literal("src/a*/b"), ("src/", "a*/b"));
        assert_eq!(split_literal("/workspace/a.py"), ("/workspace/", "a.py"));
        assert_eq!(split_literal("src/"), ("", "src/"));
    }
}

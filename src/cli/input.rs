//! `--input NAME=JSON`.

use draftrun::Value;
use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::settings::split_pair;

/// Gives the value that Python's `json.loads` would.
pub(super) fn parse(text: &str) -> Result<(String, Value), String> {
    let (name, json) = split_pair(text)?;
    let not_json = |error| format!(r#"not JSON: {error}; a string needs its quotes, as in {name}='"text"'"#);
    let json = json.trim_start_matches('\u{feff}');
    serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(not_json)?;

    // serde_json rounds long integers. So each number is read here, and serde_json sees its index.
    let mut numbers = Vec::new();
    let token = Regex::new(r#""(?:[^"\\]|\\.)*"|(-?[0-9][0-9.eE+-]*)"#).expect("the pattern is valid");
    let indexed = token.replace_all(json, |found: &Captures<'_>| match found.get(1) {
        Some(digits) => {
            numbers.push(number(digits.as_str()));
            (numbers.len() - 1).to_string()
        }
        None => found[0].to_owned(),
    });
    let value = restore(serde_json::from_str(&indexed).map_err(not_json)?, &numbers);
    Ok((name, value))
}

fn number(text: &str) -> Value {
    match (text.parse(), text.parse()) {
        (Ok(small), _) => Value::Int(small),
        (_, Ok(float)) if text.contains(['.', 'e', 'E']) => Value::Float(float),
        _ => Value::BigInt(text.to_owned()),
    }
}

fn restore(json: Json, numbers: &[Value]) -> Value {
    match json {
        Json::Number(index) => numbers[index.as_u64().expect("only indices are left") as usize].clone(),
        Json::Array(items) => Value::List(items.into_iter().map(|item| restore(item, numbers)).collect()),
        Json::Object(pairs) => {
            Value::Dict(pairs.into_iter().map(|(key, item)| (Value::Str(key), restore(item, numbers))).collect())
        }
        other => other.into(),
    }
}

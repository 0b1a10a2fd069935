//! Holds `docs/python.md` to what the interpreter does.

use super::worker;

const MANUAL: &str = include_str!("../../../docs/python.md");

fn section(heading: &str) -> &'static str {
    let (_, rest) = MANUAL.split_once(&format!("# {heading}\n")).expect(heading);
    rest.split("\n#").next().unwrap()
}

#[test]
#[cfg(feature = "sqlite")]
fn the_module_lists_are_true() {
    let outcome = worker().run(include_str!("list_modules.py"));
    let stdout = outcome.assert_ok().stdout();
    let (present, absent) = stdout.split_once("\n\n").unwrap();
    assert_eq!(section("Modules that import").split("```").nth(1).unwrap(), format!("text\n{present}\n"));
    assert_eq!(section("Modules that do not").split("```").nth(1).unwrap(), format!("text\n{absent}"));
}

#[test]
fn each_listed_difference_still_holds() {
    let rows: Vec<Vec<_>> = (section("Results that differ").lines())
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('`').skip(1).step_by(2).collect())
        .collect();
    assert!(!rows.is_empty());
    for row in rows {
        let [expression, _cpython, ours, ..] = row[..] else { panic!("{row:?} is not a whole row") };
        let script = format!("import functools, json, math, sys, unicodedata, zlib\nprint({expression})");
        worker().run(script.as_str()).assert_stdout(&format!("{ours}\n"));
    }
}

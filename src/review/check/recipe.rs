//! The commands that a check stands for.

use std::path::Path;

use draftrun_policy::{Check, Recipe};

use super::detect::Project;
use super::snapshot::Snapshot;
use crate::Draft;
use crate::draft::relative;

/// In a command, this stands for the path of a JUnit report.
pub(super) const REPORT_PLACEHOLDER: &str = "{junit}";

/// Each has a copy and a time limit of its own, and a draft can add directories of tests.
const MOST_JOBS: usize = 32;

/// One command of a check.
pub(super) struct Job<'a> {
    pub check: &'a Check,
    pub recipe: Option<Recipe>,
    pub command: Vec<String>,
}

impl Job<'_> {
    pub fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }
}

/// At least one job, or why there is none.
pub(super) fn jobs<'a>(check: &'a Check, draft: &Draft) -> Result<Vec<Job<'a>>, String> {
    let directory = relative(Path::new(&check.directory)).map_err(|error| error.to_string())?;
    let is_visible = !draft.policy().rights(directory.as_bytes()).is_empty();
    let project = Project::open(Snapshot::after(draft), &directory).filter(|_| is_visible);
    let project = project.ok_or_else(|| format!("{directory} is not a directory in the draft"))?;
    if let Some(command) = check.command.clone() {
        return Ok(vec![Job { check, recipe: check.recipe, command }]);
    }
    let recipes = match check.recipe {
        Some(recipe) => vec![recipe],
        None => {
            // The old files count too, or a draft could escape a language's tests by removing its build file.
            let before =
                Project::open(Snapshot::before(draft), &directory).map(|old| old.recipes()).unwrap_or_default();
            project.recipes().into_iter().zip(before).filter_map(|(after, before)| after.or(before)).collect()
        }
    };
    let mut jobs = Vec::new();
    for recipe in recipes {
        jobs.extend(commands(recipe, &project).into_iter().map(|command| Job { check, recipe: Some(recipe), command }));
    }
    if jobs.len() > MOST_JOBS {
        return Err(format!("unittest would need more than {MOST_JOBS} runs: add `__init__.py` files, or use pytest"));
    }
    if jobs.is_empty() {
        let place = if directory.is_root() { "the folder".into() } else { directory.to_string() };
        let recipes = Recipe::ALL.map(Recipe::name).join(", ");
        return Err(format!("no tests were detected in {place}: name a subfolder, or a recipe ({recipes})"));
    }
    Ok(jobs)
}

fn commands(recipe: Recipe, project: &Project<'_>) -> Vec<Vec<String>> {
    let words = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
    let line = match recipe {
        Recipe::Cargo if project.is_cargo_workspace() => "cargo test --offline --no-fail-fast --workspace",
        Recipe::Cargo => "cargo test --offline --no-fail-fast",
        Recipe::Pytest => &format!("python3 -m pytest -q --junitxml={REPORT_PLACEHOLDER}"),
        Recipe::Unittest => {
            // The prefix keeps a directory's name from being read as an option.
            let discover = |start| [words("python3 -m unittest discover -s"), vec![format!("./{start}")]].concat();
            return project.unittest_starts().into_iter().map(discover).collect();
        }
        Recipe::Node => "node --test --test-reporter=tap",
        Recipe::Npm => "npm test",
        Recipe::Go => "go test -v ./...",
        _ => return Vec::new(),
    };
    vec![words(line)]
}

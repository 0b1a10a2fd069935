//! Telling from a project's files how its tests are run.

use draftrun_policy::Recipe;
use draftrun_vfs::{Kind, RelPath};

use super::snapshot::{Item, Items, Snapshot};

/// Where tests usually lie, after the project's own directory.
const TEST_DIRECTORIES: [&str; 3] = ["tests", "test", "src"];
const MOST_ENTRIES: u64 = 10_000;
const MOST_SNIFFED: usize = 200;

/// The top of one project.
pub(super) struct Project<'a> {
    snapshot: Snapshot<'a>,
    /// The project's directory, with an empty name, and then those of `TEST_DIRECTORIES` that exist.
    listings: Vec<(&'static str, Items<'a>)>,
}

impl<'a> Project<'a> {
    /// `None` unless `directory` is one.
    pub fn open(snapshot: Snapshot<'a>, directory: &RelPath) -> Option<Self> {
        let list = |name| Some((name, snapshot.list(&directory.join(&RelPath::new(name).ok()?), MOST_ENTRIES).ok()??));
        let listings = [list("")?].into_iter().chain(TEST_DIRECTORIES.into_iter().filter_map(list)).collect();
        Some(Self { snapshot, listings })
    }

    /// At most one recipe for each language, always in the same order.
    pub fn recipes(&self) -> [Option<Recipe>; 4] {
        let marked_by = |name, recipe| self.text(name).map(|_| recipe);
        [marked_by("Cargo.toml", Recipe::Cargo), self.python(), self.javascript(), marked_by("go.mod", Recipe::Go)]
    }

    fn python(&self) -> Option<Recipe> {
        let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let is_declared = settings.into_iter().filter_map(|name| self.text(name)).any(|text| text.contains("pytest"))
            || self.files().any(|file| matches!(file.name, "pytest.ini" | "conftest.py"));
        let tests: Vec<_> = self.files().filter(|file| is_python_test(file.name)).take(MOST_SNIFFED).collect();
        // unittest would pass over these without a word.
        let needs_pytest = |file: &File<'_>| {
            let text = self.snapshot.sniff(file.path, file.item);
            let starts = ["def test", "async def test", "import pytest", "from pytest"];
            text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
                || (text.contains("def test") && !(text.contains("TestCase") && file.name.starts_with("test")))
        };
        if is_declared || tests.iter().any(needs_pytest) {
            return Some(Recipe::Pytest);
        }
        let is_python_project = ["pyproject.toml", "setup.py"].into_iter().any(|name| self.text(name).is_some());
        let has_test_directory = self.listings.iter().any(|(name, _)| name.starts_with("test"));
        (!tests.is_empty() || (is_python_project && has_test_directory)).then_some(Recipe::Unittest)
    }

    fn javascript(&self) -> Option<Recipe> {
        let package = self.text("package.json").map(|text| serde_json::from_str::<serde_json::Value>(&text));
        let has_test_script = package.is_some_and(|package| match package {
            Ok(package) => package["scripts"]["test"].as_str().is_some_and(|test| !test.contains("no test specified")),
            // npm will say what is wrong with it.
            Err(_) => true,
        });
        let is_test = |file: File<'_>| {
            let stem = [".js", ".mjs", ".cjs"].into_iter().find_map(|extension| file.name.strip_suffix(extension));
            stem.is_some_and(|stem| {
                file.directory == "test"
                    || stem == "test"
                    || stem.starts_with("test-")
                    || [".test", "-test", "_test"].iter().any(|end| stem.ends_with(end))
            })
        };
        if has_test_script { Some(Recipe::Npm) } else { self.files().any(is_test).then_some(Recipe::Node) }
    }

    /// The directories to start unittest's discovery from, since it enters only packages.
    pub fn unittest_starts(&self) -> Vec<&'static str> {
        let is_package = |directory| self.files().any(|file| file.directory == directory && file.name == "__init__.py");
        let tests = self.files().filter(|file| is_python_test(file.name));
        let mut directories: Vec<_> = tests.map(|file| file.directory).collect();
        directories.dedup();
        let start =
            |directory: &'static str| if directory.is_empty() || is_package(directory) { "." } else { directory };
        let mut starts: Vec<_> = directories.into_iter().map(start).collect();
        starts.sort_unstable();
        starts.dedup();
        if starts.is_empty() { vec!["."] } else { starts }
    }

    fn text(&self, name: &str) -> Option<String> {
        let file = self.files().find(|file| file.directory.is_empty() && file.name == name)?;
        Some(self.snapshot.sniff(file.path, file.item))
    }

    fn files(&self) -> impl Iterator<Item = File<'_>> {
        self.listings.iter().flat_map(|(directory, items)| {
            items.iter().filter(|(_, item)| item.kind != Kind::Directory).filter_map(|(path, item)| {
                Some(File { directory, name: str::from_utf8(path.components().next_back()?).ok()?, path, item })
            })
        })
    }
}

struct File<'a> {
    directory: &'static str,
    name: &'a str,
    path: &'a RelPath,
    item: &'a Item<'a>,
}

fn is_python_test(name: &str) -> bool {
    (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py")
}

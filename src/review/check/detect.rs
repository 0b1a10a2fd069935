//! Telling from a project's files how its tests are run.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use draftrun_policy::Recipe;
use draftrun_vfs::{Kind, RelPath};

use super::snapshot::{Item, Items, Snapshot};

/// Where tests usually lie. The empty name is the project's own directory.
const USUAL_PLACES: [&str; 4] = ["", "tests", "test", "src"];
/// These hold other people's code, copies of the project's own, or samples for its tests.
const FOREIGN_PLACES: [&str; 7] = ["node_modules", "vendor", "third_party", "build", "dist", "fixtures", "testdata"];
const BUILD_FILES: [&str; 5] = ["Cargo.toml", "go.mod", "package.json", "pyproject.toml", "setup.py"];
const PYTHON_SETTINGS: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
/// For one directory, and for the search beyond the usual places.
const MOST_ENTRIES: usize = 20_000;

/// The files of one project, without those of projects nested in it.
pub(super) struct Project<'a> {
    snapshot: Snapshot<'a>,
    /// By the directory's path within the project.
    listings: BTreeMap<String, Items<'a>>,
}

/// How far to look for tests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    UsualPlaces,
    Everywhere,
}

impl<'a> Project<'a> {
    /// `None` unless `directory` is one.
    pub fn open(snapshot: Snapshot<'a>, directory: &RelPath) -> Option<Self> {
        let (mut listings, mut entries) = (BTreeMap::new(), 0);
        let mut waiting = VecDeque::from([(String::new(), directory.clone())]);
        while let Some((place, path)) = waiting.pop_front() {
            let is_usual = USUAL_PLACES.contains(&place.as_str());
            if !is_usual && entries > MOST_ENTRIES {
                continue;
            }
            let Ok(Some(items)) = snapshot.list(&path, MOST_ENTRIES as u64) else { continue };
            entries += items.len();
            if !is_usual && items.keys().filter_map(name_of).any(|name| BUILD_FILES.contains(&name)) {
                continue;
            }
            for (path, item) in items.iter().filter(|(_, item)| item.kind == Kind::Directory) {
                let name = name_of(path).filter(|name| !name.starts_with('.') && !FOREIGN_PLACES.contains(name));
                if let Some(name) = name.filter(|_| !snapshot.is_derived(path, item)) {
                    waiting.push_back((format!("{place}/{name}").trim_start_matches('/').to_owned(), path.clone()));
                }
            }
            listings.insert(place, items);
        }
        listings.contains_key("").then_some(Self { snapshot, listings })
    }

    /// At most one recipe for each language, always in the same order.
    pub fn recipes(&self) -> [Option<Recipe>; 4] {
        let marked_by = |name, recipe| self.text(name).map(|_| recipe);
        let (cargo, go) = (marked_by("Cargo.toml", Recipe::Cargo), marked_by("go.mod", Recipe::Go));
        let (python, javascript) = (self.python(Reach::UsualPlaces), self.javascript(Reach::UsualPlaces));
        // A stray test file deep inside a project in another language is likely to be a sample.
        let is_unknown = cargo.or(go).or(python).or(javascript).is_none();
        let has_python = python.is_some() || PYTHON_SETTINGS.iter().any(|name| self.text(name).is_some());
        let python = if is_unknown || has_python { self.python(Reach::Everywhere) } else { None };
        let javascript = if is_unknown && python.is_none() { self.javascript(Reach::Everywhere) } else { javascript };
        [cargo, python, javascript, go]
    }

    /// Whether `Cargo.toml` has members, whose tests a plain `cargo test` can leave out.
    pub fn is_cargo_workspace(&self) -> bool {
        let manifest = self.text("Cargo.toml").and_then(|text| text.parse::<toml::Table>().ok());
        manifest.is_some_and(|manifest| manifest.contains_key("workspace"))
    }

    fn python(&self, reach: Reach) -> Option<Recipe> {
        if PYTHON_SETTINGS.into_iter().filter_map(|name| self.text(name)).any(|text| text.contains("pytest"))
            || self.files(reach).any(|file| matches!(file.name, "pytest.ini" | "conftest.py"))
        {
            return Some(Recipe::Pytest);
        }
        let mut found = None;
        for (file, text) in self.python_tests(reach) {
            // unittest would pass over these without a word.
            let starts = ["def test", "async def test", "import pytest", "from pytest"];
            if text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
                || !(text.contains("TestCase") && file.name.starts_with("test"))
            {
                return Some(Recipe::Pytest);
            }
            found = Some(Recipe::Unittest);
        }
        found
    }

    /// Each with its text. The name is not enough, since `testing.py` may be a helper.
    fn python_tests(&self, reach: Reach) -> impl Iterator<Item = (File<'_>, String)> {
        let is_named = |name: &str| (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py");
        self.files(reach).filter(move |file| is_named(file.name)).filter_map(|file| {
            let text = self.snapshot.sniff(file.path, file.item);
            text.contains("def test").then_some((file, text))
        })
    }

    fn javascript(&self, reach: Reach) -> Option<Recipe> {
        let package = self.text("package.json").map(|text| serde_json::from_str::<serde_json::Value>(&text));
        let has_test_script = package.is_some_and(|package| match package {
            Ok(package) => package["scripts"]["test"].as_str().is_some_and(|test| !test.contains("no test specified")),
            // npm will say what is wrong with it.
            Err(_) => true,
        });
        let is_test = |file: File<'_>| {
            let stem = [".js", ".mjs", ".cjs"].into_iter().find_map(|extension| file.name.strip_suffix(extension));
            stem.is_some_and(|stem| {
                file.directory.split('/').any(|name| name == "test")
                    || stem == "test"
                    || stem.starts_with("test-")
                    || [".test", "-test", "_test"].iter().any(|end| stem.ends_with(end))
            })
        };
        if has_test_script { Some(Recipe::Npm) } else { self.files(reach).any(is_test).then_some(Recipe::Node) }
    }

    /// The directories to start unittest's discovery from, since it enters only packages.
    pub fn unittest_starts(&self) -> BTreeSet<&str> {
        let start = |(file, _): (File<'_>, _)| {
            let mut directory = file.directory;
            while !directory.is_empty() && self.file(directory, "__init__.py").is_some() {
                directory = directory.rsplit_once('/').map_or("", |(parent, _)| parent);
            }
            self.listings.get_key_value(directory).map(|(directory, _)| directory.as_str())
        };
        let starts: BTreeSet<_> = self.python_tests(Reach::Everywhere).filter_map(start).collect();
        if starts.is_empty() { [""].into() } else { starts }
    }

    /// A file in the project's own directory.
    fn text(&self, name: &str) -> Option<String> {
        self.file("", name).map(|(path, item)| self.snapshot.sniff(path, item))
    }

    fn file(&self, directory: &str, name: &str) -> Option<(&RelPath, &Item<'a>)> {
        let items = self.listings.get(directory)?;
        let (parent, _) = items.keys().next()?.split_last()?;
        items.get_key_value(&parent.join(&RelPath::new(name).ok()?)).filter(|(_, item)| item.kind != Kind::Directory)
    }

    fn files(&self, reach: Reach) -> impl Iterator<Item = File<'_>> {
        let is_in_reach = move |place: &str| reach == Reach::Everywhere || USUAL_PLACES.contains(&place);
        self.listings.iter().filter(move |(place, _)| is_in_reach(place)).flat_map(|(directory, items)| {
            let files = items.iter().filter(|(_, item)| item.kind != Kind::Directory);
            files.filter_map(|(path, item)| Some(File { directory, name: name_of(path)?, path, item }))
        })
    }
}

struct File<'a> {
    directory: &'a str,
    name: &'a str,
    path: &'a RelPath,
    item: &'a Item<'a>,
}

fn name_of(path: &RelPath) -> Option<&str> {
    str::from_utf8(path.components().next_back()?).ok()
}

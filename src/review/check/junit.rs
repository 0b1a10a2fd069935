//! Reading the JUnit XML that a check leaves.

use std::io::{self, Read};

use draftrun_vfs::{Base, BaseReader, Folder, Kind, RelPath};
use roxmltree::{Document, Node, ParsingOptions};

use super::scratch::Scratch;
use super::tally::{FAILURE_CHARS, MOST_FAILURES};
use crate::TestCounts;
use crate::review::clipped;

/// For all files together.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: u64 = 20_000;
const MOST_NODES: u32 = 2_000_000;

#[derive(Default)]
pub(super) struct Report {
    pub tests: TestCounts,
    pub failures: Vec<String>,
}

impl Report {
    /// Reads the file or directory at `in_copy`, or else the file that `{junit}` stood for.
    pub fn find(scratch: &Scratch, in_copy: Option<&RelPath>) -> Result<Option<Self>, String> {
        Self::read(scratch, in_copy).map_err(|error| format!("its JUnit report cannot be read: {error}"))
    }

    /// The check made these files, so they are reached through a `Folder`, which follows no link and opens no FIFO.
    fn read(scratch: &Scratch, in_copy: Option<&RelPath>) -> Result<Option<Self>, Box<dyn std::error::Error>> {
        let folder = Folder::open(scratch.root())?;
        let path = match in_copy {
            Some(path) => RelPath::new(Scratch::COPY)?.join(path),
            None => RelPath::new(Scratch::REPORT)?,
        };
        let mut files = Vec::new();
        match folder.metadata(&path)?.map(|found| found.kind) {
            None => {}
            Some(Kind::File) => files.push(path),
            Some(Kind::Directory) => {
                let listing = folder.list(&path, MOST_FILES)?;
                if listing.len() as u64 > MOST_FILES {
                    return Err("it has too many files".into());
                }
                for (name, _) in listing.into_iter().filter(|(name, _)| name.ends_with(b".xml")) {
                    files.push(path.join(&RelPath::new(name)?));
                }
            }
            Some(_) => return Err("it is not a regular file".into()),
        }
        let (mut report, mut room) = (Self::default(), MOST_BYTES);
        for file in &files {
            let mut bytes = Vec::new();
            let length = BaseReader::open(&folder, file)?.take(room + 1).read_to_end(&mut bytes)?;
            room = room.checked_sub(length as u64).ok_or(io::Error::from(io::ErrorKind::FileTooLarge))?;
            report.add(&String::from_utf8_lossy(&bytes))?;
        }
        Ok((!files.is_empty()).then_some(report))
    }

    fn add(&mut self, xml: &str) -> Result<(), roxmltree::Error> {
        let options = ParsingOptions { nodes_limit: MOST_NODES, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options)?;
        let failed_before = self.tests.failed;
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let child = |tag: &str| case.children().find(|child| child.has_tag_name(tag));
            if let Some(problem) = child("failure").or_else(|| child("error")) {
                self.add_failure(case, problem);
            } else if child("skipped").is_some() {
                self.tests.skipped += 1;
            } else {
                self.tests.passed += 1;
            }
        }
        // A suite that could not even load may have an error and no case.
        let admits_failure = |suite: &Node<'_, '_>| {
            let count = |name| suite.attribute(name).and_then(|count| count.parse::<u64>().ok());
            suite.tag_name().name().starts_with("testsuite") && count("failures").max(count("errors")) > Some(0)
        };
        if let Some(suite) = document.descendants().find(admits_failure).filter(|_| self.tests.failed == failed_before)
        {
            self.add_failure(suite, suite);
        }
        Ok(())
    }

    fn add_failure(&mut self, case: Node<'_, '_>, problem: Node<'_, '_>) {
        self.tests.failed += 1;
        if self.failures.len() < MOST_FAILURES {
            let message =
                problem.attribute("message").or_else(|| problem.text()).and_then(|text| text.trim().lines().next());
            let name: Vec<_> = ["classname", "name"].iter().filter_map(|part| case.attribute(*part)).collect();
            let line = format!("{}: {}", name.join(".").trim_start_matches('.'), message.unwrap_or("failed"));
            self.failures.push(clipped(&line, FAILURE_CHARS));
        }
    }
}

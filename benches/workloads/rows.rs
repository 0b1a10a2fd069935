//! The rows of `rows.toml`, and the folders that they run on.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::Result;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Worker,
    Commit,
    Reuse,
    Cli,
}

#[derive(Deserialize)]
pub struct Row {
    pub name: String,
    script: String,
    pub files: usize,
    #[serde(default)]
    pub mode: Mode,
    pub runs: usize,
    pub tenfold: Option<usize>,
    grow: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Plain,
    Tenfold,
}

impl Row {
    pub fn all() -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct File {
            row: Vec<Row>,
        }
        Ok(toml::from_str::<File>(include_str!("../rows.toml"))?.row)
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::all()?.into_iter().find(|row| row.name == name).ok_or_else(|| format!("no row is named {name}").into())
    }

    pub fn source(&self, scale: Scale) -> Result<String> {
        let source = fs::read_to_string(format!("{}/benches/scripts/{}.py", env!("CARGO_MANIFEST_DIR"), self.script))?;
        Ok(match &self.grow {
            Some((small, large)) if scale == Scale::Tenfold => source.replace(small, large),
            _ => source,
        })
    }
}

/// Python files of about 1 KB, a hundred to a directory. Every 500th holds `NEEDLE`.
pub fn build_folder(root: &Path, files: usize) -> Result<()> {
    for index in 0..files {
        let directory = root.join(format!("d{:03}", index / 100));
        fs::create_dir_all(&directory)?;
        let mut text: String =
            (0..24).map(|n| format!("def f{index}_{n}(old_name): return old_name + {n}\n")).collect();
        if index % 500 == 0 {
            text.push_str("# NEEDLE\n");
        }
        fs::write(directory.join(format!("m{:02}.py", index % 100)), text)?;
    }
    // Otherwise the first flush that is timed would pay for these writes.
    Ok(rustix::fs::syncfs(fs::File::open(root)?)?)
}

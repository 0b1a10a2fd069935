//! Finds a job's tools on the host: what it must be able to read, and the environment that leads to them.

use std::env;
use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use draftrun_policy::Recipe;

use super::Surroundings;
use super::recipe::{Job, REPORT_PLACEHOLDER};
use super::scratch::Scratch;
use crate::CancelHandle;
use crate::review::process::{self, End, Reply, Running};

const PASSED_ENVIRONMENT: [&str; 3] = ["LANG", "LC_ALL", "TZ"];
/// What version managers choose a tool by.
const MANAGER_ENVIRONMENT: [&str; 12] = [
    "PATH",
    "HOME",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "ASDF_DATA_DIR",
    "VOLTA_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "GOROOT",
    "GOPATH",
    "GOMODCACHE",
    "GOENV",
];
/// The parts of an installation that hold code. Its root may be a home directory, and `share` may hold keys.
const CODE_DIRECTORIES: [&str; 6] = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];

pub(super) struct Launch {
    pub command: Command,
    pub readable: Vec<PathBuf>,
}

struct Tools<'a> {
    scratch: &'a Scratch,
    folder: Option<&'a Path>,
    cancel: &'a CancelHandle,
    path: Vec<PathBuf>,
    readable: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
}

/// The error says which tool is missing.
pub(super) fn prepare(
    job: &Job<'_>,
    scratch: &Scratch,
    surroundings: &Surroundings<'_>,
    cancel: &CancelHandle,
) -> Result<Launch, String> {
    let check = job.check;
    let path = check.env.iter().rev().find_map(|entry| entry.strip_prefix("PATH=")).map(OsString::from);
    let path = path.or_else(|| env::var_os("PATH")).unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let path = env::split_paths(&path).filter(|directory| directory.is_absolute()).collect();
    let (readable, variables) = (Vec::new(), Vec::new());
    let mut tools = Tools { scratch, folder: surroundings.folder, cancel, path, readable, variables };
    let directory = scratch.copy().join(&check.directory);
    match job.recipe.or_else(|| recipe_of_program(job.program())) {
        Some(Recipe::Cargo) => tools.add_cargo(),
        Some(Recipe::Pytest | Recipe::Unittest) => tools.add_python(&check.directory),
        Some(Recipe::Node | Recipe::Npm) => tools.add_node(),
        Some(Recipe::Go) => tools.add_go(),
        _ => {}
    }
    let program = match job.program() {
        name if name.contains('/') => directory.join(name),
        name => tools.find(name).ok_or_else(|| format!("{name} is not installed, or not on PATH"))?,
    };
    if !program.starts_with(scratch.root()) {
        tools.add_installation(&program);
    }

    let mut command = process::command(program, &PASSED_ENVIRONMENT);
    let report = scratch.root().join(Scratch::REPORT);
    command.args(job.command.iter().skip(1).map(|word| word.replace(REPORT_PLACEHOLDER, &report.to_string_lossy())));
    command.current_dir(&directory).stdin(Stdio::null());
    command.env("HOME", scratch.home()).env("TMPDIR", scratch.temp()).env("PWD", &directory);
    command.envs([("CI", "true"), ("NO_COLOR", "1"), ("GIT_CONFIG_NOSYSTEM", "1")]).envs(tools.variables.drain(..));
    process::add_environment(&mut command, &check.env);
    command.env("PATH", env::join_paths(&tools.path).map_err(|error| format!("PATH cannot be set: {error}"))?);

    let is_bin = |directory: &&PathBuf| directory.ends_with("bin") || directory.ends_with("sbin");
    let found = tools.path.iter().filter(is_bin).chain(&tools.readable).filter(|path| tools.may_grant(path));
    Ok(Launch { command, readable: found.chain(&check.read).cloned().collect() })
}

/// An operator's own command still needs the toolchain that it plainly uses.
fn recipe_of_program(program: &str) -> Option<Recipe> {
    match program {
        "cargo" => Some(Recipe::Cargo),
        "python" | "python3" | "pytest" => Some(Recipe::Pytest),
        "node" | "npm" | "npx" => Some(Recipe::Node),
        "go" => Some(Recipe::Go),
        _ => None,
    }
}

impl Tools<'_> {
    /// Cargo writes locks and a database in its home, so it gets a new one that links to the caches.
    fn add_cargo(&mut self) {
        let (real, own) = (home_of("CARGO_HOME", ".cargo"), self.scratch.home().join(".cargo"));
        let _ = std::fs::create_dir(&own);
        for name in ["registry", "git", "config.toml", "config"] {
            // Without the link cargo reports the missing crate itself.
            if real.join(name).exists() && symlink(real.join(name), own.join(name)).is_ok() {
                self.readable.push(real.join(name));
            }
        }
        let rustup = home_of("RUSTUP_HOME", ".rustup");
        self.variables.extend(env::var_os("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
        self.variables.extend([("CARGO_HOME", own.into()), ("RUSTUP_HOME", rustup.clone().into())]);
        self.variables.extend([("CARGO_NET_OFFLINE", "true".into()), ("CARGO_INCREMENTAL", "0".into())]);
        self.variables.push(("CARGO_TARGET_DIR", self.scratch.root().join("target").into()));
        self.readable.push(rustup);
    }

    fn add_python(&mut self, directory: &str) {
        let projects = self.folder.into_iter().flat_map(|folder| [folder.join(directory), folder.to_owned()]);
        let mut environments = projects.flat_map(|project| [project.join(".venv"), project.join("venv")]);
        let own =
            environments.find(|found| found.join("pyvenv.cfg").is_file() && is_program(&found.join("bin/python3")));
        // The project's own interpreter is never asked: it would run outside the confinement.
        let python = own.map(|environment| environment.join("bin/python3"));
        let python =
            python.or_else(|| self.ask("python3", &["-I", "-S", "-c", "import sys; print(sys.executable)"]).pop());
        python.inspect(|python| self.put_first(python));
        // The copy must come before an editable install, which points at the real folder.
        let project = self.scratch.copy().join(directory);
        let user = home_of("PYTHONUSERBASE", ".local");
        let versions = std::fs::read_dir(user.join("lib")).into_iter().flatten().flatten();
        let versions = versions.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
        self.readable.extend(versions.map(|entry| entry.path()));
        self.variables.extend(env::join_paths([project.clone(), project.join("src")]).map(|path| ("PYTHONPATH", path)));
        self.variables.extend([("PYTHONUSERBASE", user.into()), ("PYTHONDONTWRITEBYTECODE", "1".into())]);
    }

    fn add_node(&mut self) {
        self.ask("node", &["-p", "process.execPath"]).pop().inspect(|node| self.put_first(node));
        self.variables.extend([("npm_config_offline", "true".into()), ("npm_config_update_notifier", "false".into())]);
    }

    fn add_go(&mut self) {
        if let Ok([root, modules]) = <[_; 2]>::try_from(self.ask("go", &["env", "GOROOT", "GOMODCACHE"])) {
            self.path.insert(0, root.join("bin"));
            self.variables.extend([("GOROOT", root.clone().into()), ("GOMODCACHE", modules.clone().into())]);
            self.readable.extend([root, modules]);
        }
        self.variables.extend([("GOPROXY", "off".into()), ("GOTOOLCHAIN", "local".into())]);
    }

    /// Asks a tool for paths, a line each, since what is on `PATH` may be a version manager's stand-in.
    /// It runs unconfined, so it is never one from the folder, and sees nothing of the project.
    fn ask(&self, name: &str, arguments: &[&str]) -> Vec<PathBuf> {
        let Some(program) = self.find(name).filter(|program| !self.is_in_folder(program)) else { return Vec::new() };
        let mut command = process::command(program, &MANAGER_ENVIRONMENT);
        command.args(arguments).current_dir("/").stdin(Stdio::null());
        let mut reply = Reply::default();
        match Running::start(command).and_then(|tool| tool.finish(Duration::from_secs(60), self.cancel, &mut reply)) {
            Ok(End::Exited(status)) if status.success() => String::from_utf8_lossy(&reply.out)
                .lines()
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
                .collect(),
            _ => Vec::new(),
        }
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        self.path.iter().map(|directory| directory.join(name)).find(|path| is_program(path))
    }

    fn put_first(&mut self, program: &Path) {
        self.path.splice(..0, program.parent().map(Path::to_owned));
        self.add_installation(program);
    }

    /// A program, and the code beside the `bin` that it lies in, before and after following links.
    fn add_installation(&mut self, program: &Path) {
        for program in program.canonicalize().into_iter().chain([program.to_owned()]) {
            if let Some(root) = program.parent().filter(|parent| parent.ends_with("bin")).and_then(Path::parent) {
                self.readable.extend(CODE_DIRECTORIES.map(|name| root.join(name)));
            }
            self.readable.push(program);
        }
    }

    fn is_in_folder(&self, path: &Path) -> bool {
        let is_inside = |path: &Path| self.folder.is_some_and(|folder| path.starts_with(folder));
        is_inside(path) || path.canonicalize().is_ok_and(|real| is_inside(&real))
    }

    /// Of the real folder, only a virtual environment is read in place, and never where a link in it leads.
    fn may_grant(&self, path: &Path) -> bool {
        let Some(folder) = self.folder.filter(|_| self.is_in_folder(path)) else { return true };
        let environment = path.parent().and_then(|parent| parent.canonicalize().ok());
        let environment = environment.filter(|found| !folder.starts_with(found) && found.join("pyvenv.cfg").is_file());
        environment.is_some_and(|environment| path.canonicalize().is_ok_and(|real| real.starts_with(environment)))
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// The directory that `variable` names, or else `default` in the user's home.
fn home_of(variable: &str, default: &str) -> PathBuf {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.unwrap_or_else(|| env::home_dir().unwrap_or_else(|| "/".into()).join(default))
}

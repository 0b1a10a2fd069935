//! The names that are protected at any depth, whatever the rules say.

use crate::AccessSet;

/// For people; [`Protection::of`] decides.
pub(crate) const HIDDEN_NAMES: &str = ".env, .env.* (except *.example, *.sample and *.template), *.pem, *.key, \
    id_rsa*, id_ed25519*, .ssh, .aws, .netrc, secrets, credentials.json, *_credentials.json";

#[derive(Clone, Copy)]
pub(crate) struct Protection {
    pub glob: &'static str,
    /// What is still possible, for the entry and everything beneath it.
    pub leaves: AccessSet,
}

impl Protection {
    /// Runs for every component of every path, so the last byte picks the few comparisons to make.
    pub fn of(name: &[u8]) -> Option<Self> {
        let is = |text: &str| name.eq_ignore_ascii_case(text.as_bytes());
        let starts = |text: &str| starts_with(name, text);
        let ends = |text: &str| ends_with(name, text);
        // An exception is a grant, so its letter case counts.
        let is_example = || [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end.as_bytes()));
        let glob = match (name.first()?.to_ascii_lowercase(), name.last()?.to_ascii_lowercase()) {
            (b'.', b't') if is(".git") => return Some(Self { glob: ".git", leaves: AccessSet::READS }),
            (b'.', b'v') if is(".env") => ".env",
            (b'.', b'h') if is(".ssh") => ".ssh",
            (b'.', b's') if is(".aws") => ".aws",
            (b'.', b'c') if is(".netrc") => ".netrc",
            (b'.', _) if starts(".env.") && !is_example() => ".env.*",
            (b'i', _) if starts("id_rsa") => "id_rsa*",
            (b'i', _) if starts("id_ed25519") => "id_ed25519*",
            (b's', b's') if is("secrets") => "secrets",
            (b'c', b'n') if is("credentials.json") => "credentials.json",
            (_, b'n') if ends("_credentials.json") => "*_credentials.json",
            (_, b'm') if ends(".pem") => "*.pem",
            (_, b'y') if ends(".key") => "*.key",
            _ => return None,
        };
        Some(Self { glob, leaves: AccessSet::NONE })
    }
}

fn starts_with(name: &[u8], text: &str) -> bool {
    name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text.as_bytes()))
}

fn ends_with(name: &[u8], text: &str) -> bool {
    name.len().checked_sub(text.len()).is_some_and(|at| name[at..].eq_ignore_ascii_case(text.as_bytes()))
}

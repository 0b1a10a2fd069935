//! The bytes of `.draft` and `.state` files, as `docs/formats.md` describes them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use draftrun_policy::Policy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::draft::{Body, Header, Record, Standing};

const FORMAT: u64 = 1;

/// Longer than any line that starts a file or a section.
const LINE_BYTES: u64 = 128;

pub(super) fn encode_draft(record: &Record) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(&record.body).map_err(io::Error::other)?;
    encode("draft", &[&json(&record.header)?, &json(&record.policy)?, &body])
}

pub(super) fn encode_standing(standing: &Standing) -> io::Result<Vec<u8>> {
    encode("state", &[&json(standing)?])
}

fn json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok(serde_json::to_vec(value)?)
}

fn encode(kind: &str, sections: &[&[u8]]) -> io::Result<Vec<u8>> {
    let mut bytes = format!("draftrun {kind} {FORMAT}\n").into_bytes();
    for section in sections {
        writeln!(bytes, "{} {}", section.len(), blake3::hash(section))?;
        bytes.extend_from_slice(section);
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// Notices a file that was cut short, without reading its diff.
pub(super) fn read_header(path: &Path) -> Result<Option<Header>, Error> {
    let Some(mut reader) = Reader::open(path, "draft")? else { return Ok(None) };
    let header = reader.header()?;
    reader.skip()?;
    reader.skip()?;
    reader.finish(header)
}

pub(super) fn read_draft(path: &Path) -> Result<Option<(Header, Policy, Body)>, Error> {
    let Some(mut reader) = Reader::open(path, "draft")? else { return Ok(None) };
    let (header, policy) = (reader.header()?, reader.json()?);
    let body = postcard::from_bytes(&reader.section()?).map_err(|error| damaged(path, error))?;
    reader.finish((header, policy, body))
}

pub(super) fn read_standing(path: &Path) -> Result<Option<Standing>, Error> {
    let Some(mut reader) = Reader::open(path, "state")? else { return Ok(None) };
    let standing = reader.json()?;
    reader.finish(standing)
}

pub(super) fn damaged(path: &Path, problem: impl ToString) -> Error {
    Error::Damaged { path: path.to_owned(), problem: problem.to_string() }
}

struct Reader<'a> {
    path: &'a Path,
    file: BufReader<File>,
    /// The bytes not yet read, which bounds what a false length can allocate.
    left: u64,
}

impl<'a> Reader<'a> {
    fn open(path: &'a Path, kind: &str) -> Result<Option<Self>, Error> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(Error::io("read", path))?,
        };
        let left = file.metadata().map_err(Error::io("read", path))?.len();
        let mut reader = Self { path, file: BufReader::new(file), left };
        let line = reader.line()?;
        let format = line.strip_prefix(&format!("draftrun {kind} ")).and_then(|rest| rest.trim_end().parse().ok());
        match format {
            Some(FORMAT) => Ok(Some(reader)),
            Some(format) if format > FORMAT => Err(Error::NewerFormat { path: path.to_owned(), format }),
            _ if left == 0 => Err(damaged(path, "it is empty")),
            _ => Err(damaged(path, format!("it does not start as a {kind} file does"))),
        }
    }

    fn line(&mut self) -> Result<String, Error> {
        let mut line = Vec::new();
        (&mut self.file).take(LINE_BYTES).read_until(b'\n', &mut line).map_err(Error::io("read", self.path))?;
        self.left = self.left.saturating_sub(line.len() as u64);
        Ok(String::from_utf8_lossy(&line).into_owned())
    }

    /// The length and hash of the next section.
    fn section_start(&mut self) -> Result<(u64, blake3::Hash), Error> {
        let line = self.line()?;
        let parse = |(len, hash): (&str, &str)| Some((len.parse::<u64>().ok()?, hash.parse().ok()?));
        match line.strip_suffix('\n').and_then(|line| line.split_once(' ')).and_then(parse) {
            Some((len, hash)) if len < self.left => {
                self.left -= len + 1;
                Ok((len, hash))
            }
            None if self.left > 0 => Err(damaged(self.path, "a section has no length or checksum")),
            _ => Err(damaged(self.path, "it is cut short")),
        }
    }

    fn skip(&mut self) -> Result<(), Error> {
        let (len, _) = self.section_start()?;
        self.file.seek_relative(len as i64 + 1).map_err(Error::io("read", self.path))
    }

    fn section(&mut self) -> Result<Vec<u8>, Error> {
        let (len, hash) = self.section_start()?;
        let mut bytes = vec![0; len as usize + 1];
        self.file.read_exact(&mut bytes).map_err(Error::io("read", self.path))?;
        let is_whole = bytes.pop() == Some(b'\n') && blake3::hash(&bytes) == hash;
        if is_whole { Ok(bytes) } else { Err(damaged(self.path, "a checksum does not match")) }
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        serde_json::from_slice(&self.section()?).map_err(|error| damaged(self.path, error))
    }

    fn header(&mut self) -> Result<Header, Error> {
        let header: Header = self.json()?;
        let is_own = self.path.file_stem().is_some_and(|stem| *stem == *header.id);
        // Both become parts of file names.
        let is_sound = header.binding.parse::<blake3::Hash>().is_ok()
            && header
                .lineage
                .undoes
                .iter()
                .chain(header.lineage.part_of.as_ref().map(|whole| &whole.id))
                .all(|id| crate::draft::is_id(id));
        if is_own && is_sound { Ok(header) } else { Err(damaged(self.path, "it holds another draft")) }
    }

    fn finish<T>(self, value: T) -> Result<Option<T>, Error> {
        if self.left == 0 { Ok(Some(value)) } else { Err(damaged(self.path, "something follows its end")) }
    }
}

//! The captured standard streams.

use std::sync::Arc;

use draftrun_policy::Limit;

use super::Kernel;
use super::failure::Result;

/// One of a script's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Gets output as it is written.
pub(crate) type Sink = Arc<dyn Fn(Stream, &[u8]) + Send + Sync>;

pub(super) struct Output {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    sink: Option<Sink>,
}

impl Output {
    pub fn new(sink: Option<Sink>) -> Self {
        Self { stdout: Vec::new(), stderr: Vec::new(), sink }
    }

    pub fn append(&mut self, stream: Stream, data: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.extend_from_slice(data),
            Stream::Stderr => self.stderr.extend_from_slice(data),
        }
        // A sink that panics is not called again.
        if !data.is_empty()
            && let Some(sink) = self.sink.take()
        {
            sink(stream, data);
            self.sink = Some(sink);
        }
    }
}

impl Kernel {
    /// Keeps as much as the limit allows, so that a flood still shows how it began.
    pub(super) fn print(&mut self, stream: Stream, data: &[u8]) -> Result<()> {
        let room = self.budget.remaining(Limit::OutputBytes);
        let charged = self.budget.charge(Limit::OutputBytes, data.len() as u64);
        self.output.append(stream, if charged.is_ok() { data } else { &data[..room as usize] });
        charged
    }

    /// Tells the script's author what a tool left out.
    pub(super) fn warn(&mut self, message: std::fmt::Arguments<'_>) -> Result<()> {
        self.print(Stream::Stderr, format!("{message}\n").as_bytes())
    }
}

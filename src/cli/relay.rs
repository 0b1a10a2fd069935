//! Passes a script's output on while it runs.
//!
//! The writing is done by a thread of its own, so that a slow reader such as a pager does not use up the script's
//! time. The `output_bytes` limit bounds what can queue up.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use draftrun::Stream;

use super::console::Console;
use super::{Failure, Kind};

/// `None` ends the relay. An engine may keep its sender for longer than the run.
type Message = Option<(Stream, Vec<u8>)>;

pub(super) struct Relay {
    sender: Sender<Message>,
    writer: JoinHandle<Result<(), Failure>>,
}

impl Relay {
    pub(super) fn start() -> Result<Self, Failure> {
        let (sender, receiver) = mpsc::channel();
        let writer = thread::Builder::new().spawn(move || write_until_end(&receiver));
        let writer = writer.map_err(|error| Failure::new(Kind::Internal, format!("cannot start a thread: {error}")))?;
        Ok(Self { sender, writer })
    }

    pub(super) fn sink(&self) -> impl Fn(Stream, &[u8]) + Send + Sync + 'static {
        let sender = self.sender.clone();
        move |stream, bytes| drop(sender.send(Some((stream, bytes.to_vec()))))
    }

    /// Waits until all output is written.
    pub(super) fn finish(self) -> Result<(), Failure> {
        let _ = self.sender.send(None);
        self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn write_until_end(receiver: &Receiver<Message>) -> Result<(), Failure> {
    let mut stdout = Outlet::new(Console::stdout(), io::stdout().is_terminal());
    let mut stderr = Outlet::new(Console::stderr(), io::stderr().is_terminal());
    while let Ok(Some((stream, bytes))) = receiver.recv() {
        if stream == Stream::Stdout { stdout.write(&bytes) } else { stderr.write(&bytes) }
    }
    let _ = stderr.finish();
    stdout.finish()
}

/// One stream: exact for a file or a pipe, escaped for a terminal.
struct Outlet {
    console: Console,
    is_terminal: bool,
    /// The start of a character or a CRLF whose end may come with the next write.
    held: Vec<u8>,
    is_mid_line: bool,
}

impl Outlet {
    fn new(console: Console, is_terminal: bool) -> Self {
        Self { console, is_terminal, held: Vec::new(), is_mid_line: false }
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.is_terminal {
            self.held.extend_from_slice(bytes);
            let whole = self.held.len() - unfinished_len(&self.held);
            self.console.escaped(self.held.drain(..whole).as_slice());
            self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
        } else {
            self.console.exact(bytes);
        }
        self.console.flush();
    }

    fn finish(mut self) -> Result<(), Failure> {
        self.console.escaped(&self.held);
        if self.is_mid_line {
            self.console.exact(b"\n");
        }
        self.console.finish()
    }
}

fn unfinished_len(bytes: &[u8]) -> usize {
    let is_cut_short = |tail| matches!(str::from_utf8(tail), Err(error) if error.error_len().is_none());
    let unfinished = (1..=bytes.len().min(3)).find(|len| is_cut_short(&bytes[bytes.len() - len..]));
    unfinished.unwrap_or(usize::from(bytes.ends_with(b"\r")))
}

#[cfg(test)]
mod tests {
    use super::unfinished_len;

    #[test]
    fn only_an_ending_that_may_continue_is_held_back() {
        let cases: [(&[u8], usize); 6] =
            [(b"", 0), ("a€".as_bytes(), 0), (b"a\xe2\x82", 2), (b"\xf0\x9f\x98", 3), (b"a\xff", 0), (b"a\r", 1)];
        for (bytes, held) in cases {
            assert_eq!(unfinished_len(bytes), held, "{bytes:?}");
        }
    }
}

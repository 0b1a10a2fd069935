//! JSON-RPC lines over stdin and stdout.
//!
//! The SDK's own transport drops a line that is not JSON, and an oversized request whose id comes last, without a
//! word. Its client then waits for ever, so this one answers every bad line.

use std::io::{self, BufRead, Read, Write};

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

const MESSAGE_BYTES: u64 = 16 << 20;
/// How much more of an oversized message is searched for its id.
const SEARCHED_BYTES: u64 = 240 << 20;

pub(super) struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Stdio {
    pub(super) fn open() -> io::Result<Self> {
        let (sender, messages) = mpsc::channel(1);
        // Not one of the runtime's threads: a read of stdin cannot be cancelled, and would hold up the exit.
        std::thread::Builder::new().spawn(move || read_messages(&mut io::stdin().lock(), &sender))?;
        Ok(Self { messages })
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let written = tokio::task::spawn_blocking(move || write_message(&message));
        async { written.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_message(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line).and_then(|()| stdout.flush())
}

/// Enough of a message to tell whether it awaits an answer.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

fn read_messages(input: &mut impl BufRead, sender: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut has_had_request = false;
    while !input.fill_buf()?.is_empty() {
        let message = match read_message(input)? {
            None => continue,
            Some(Ok(message)) => message,
            Some(Err((error, envelope))) => match envelope {
                Some(Envelope { id: None, method: Some(_) }) => continue,
                // A bad answer fails the question that waits for it.
                Some(Envelope { id: Some(id), method: None }) => JsonRpcMessage::error(error, Some(id)),
                _ => {
                    // The SDK would leave an unknown id out, where JSON-RPC and the Python client want a null.
                    let id = envelope.and_then(|envelope| envelope.id);
                    write_message(&json!({ "jsonrpc": "2.0", "id": id, "error": error }))?;
                    continue;
                }
            },
        };
        // The SDK ends a session that starts with a stray answer.
        has_had_request |= matches!(message, JsonRpcMessage::Request(_));
        if has_had_request && sender.blocking_send(message).is_err() {
            break;
        }
    }
    Ok(())
}

type BadMessage = (ErrorData, Option<Envelope>);

/// Consumes one line. A blank one gives `None`.
fn read_message(input: &mut impl BufRead) -> io::Result<Option<Result<ClientJsonRpcMessage, BadMessage>>> {
    let mut line = Vec::new();
    input.take(MESSAGE_BYTES + 1).read_until(b'\n', &mut line)?;
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    if line.len() as u64 > MESSAGE_BYTES && !line.ends_with(b"\n") {
        let mut rest = RestOfLine { input, has_ended: false };
        let envelope = serde_json::from_reader(io::BufReader::new(text.chain((&mut rest).take(SEARCHED_BYTES)))).ok();
        io::copy(&mut rest, &mut io::sink())?;
        let message = format!("the message is larger than the limit of {} MiB", MESSAGE_BYTES >> 20);
        return Ok(Some(Err((ErrorData::invalid_request(message, None), envelope))));
    }
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(text).map_err(|error| {
        let error = if error.is_data() {
            ErrorData::invalid_request("the message is JSON, but not a well-formed JSON-RPC 2.0 message of MCP", None)
        } else {
            ErrorData::parse_error(format!("the message is not JSON: {error}"), None)
        };
        (error, serde_json::from_slice(text).ok())
    })))
}

struct RestOfLine<'a, R> {
    input: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        let newline = memchr::memchr(b'\n', available);
        let length = newline.map_or(available.len(), |at| at + 1);
        buffer[..length].copy_from_slice(&available[..length]);
        self.has_ended = newline.is_some();
        self.input.consume(length);
        Ok(length)
    }
}

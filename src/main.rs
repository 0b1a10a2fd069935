//! The `draftrun` command: a thin front over the public library.

mod cli;
#[cfg(feature = "mcp")]
mod mcp;
mod shell;

fn main() -> std::process::ExitCode {
    draftrun::serve_if_worker();
    cli::main().into()
}

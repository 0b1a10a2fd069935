//! `draftrun mcp`: one folder and one sandbox, offered to a model as tools.

mod approval;
mod catalog;
mod report;
mod tools;
mod transport;

use std::error::Error;
use std::sync::Arc;

use draftrun::{Reviewers, Sandbox, Workspace};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::signal::unix::{SignalKind, signal};

/// What the operator has fixed. No request can change it.
pub(crate) struct Host {
    pub workspace: Workspace,
    pub sandbox: Sandbox,
    pub reviewers: Reviewers,
}

struct Server {
    host: Arc<Host>,
    questions: approval::Questions,
}

/// Serves until the client leaves or a signal comes.
pub(crate) fn serve(host: Host) -> Result<(), Box<dyn Error>> {
    let server = Server { host: Arc::new(host), questions: approval::Questions::default() };
    // Dropping the runtime cancels the runs that are in progress, and waits for the commits.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            result = session(server) => result,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    })
}

async fn session(server: Server) -> Result<(), Box<dyn Error>> {
    match server.serve(transport::Stdio::open()?).await {
        Ok(running) => drop(running.waiting().await?),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("draftrun", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalog::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalog::tools(&self.host)))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = tools::Call::new(&self.host, &context, request.arguments.take());
        let result = match &*request.name {
            "run" => call.blocking(tools::run).await,
            "diff" => call.blocking(tools::diff).await,
            "show" => call.blocking(tools::show).await,
            "list" => call.blocking(tools::list).await,
            "reject" => call.blocking(tools::reject).await,
            "check" if self.host.reviewers.has_checks() => call.blocking(tools::check).await,
            "commit" => return Ok(approval::commit(call, &self.questions, &request).await.unwrap_or_else(Into::into)),
            unknown => {
                let names: Vec<_> = catalog::tools(&self.host).into_iter().map(|tool| tool.name).collect();
                let message =
                    format!("there is no tool {:?}; use {}", report::start_of(unknown, 100), names.join(", "));
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        Ok(result.map_or_else(Into::into, report::success))
    }
}

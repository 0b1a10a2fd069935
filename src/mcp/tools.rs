//! What each tool does. All of it blocks, so it runs off the runtime's thread.

use std::sync::Arc;

use draftrun::{CancelHandle, CheckOptions, Decision, Draft, DraftSummary, Script, State};
use rmcp::RoleServer;
use rmcp::model::JsonObject;
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::Host;
use super::catalog::{DiffArgs, DraftArgs, ListArgs, RunArgs};
use super::report::{self, Refusal};

const PATCH_PREVIEW_BYTES: usize = 8 << 10;
const PATCH_PAGE_BYTES: usize = 32 << 10;
const LIST_PAGE: usize = 50;

/// One request for a tool.
pub(super) struct Call<'a> {
    pub host: &'a Arc<Host>,
    pub context: &'a RequestContext<RoleServer>,
    arguments: Json,
}

/// Stops the work when its request is dropped, as it is when the server ends.
struct CancelOnDrop(CancelHandle);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(
        host: &'a Arc<Host>,
        context: &'a RequestContext<RoleServer>,
        arguments: Option<JsonObject>,
    ) -> Self {
        Self { host, context, arguments: arguments.unwrap_or_default().into() }
    }

    /// Runs a tool with the request's arguments.
    pub(super) async fn blocking<Args: DeserializeOwned + Send + 'static, T: Send + 'static>(
        &self,
        tool: fn(&Host, Args, CancelHandle) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let args = serde_path_to_error::deserialize(&self.arguments);
        let args = args.map_err(|error| Refusal::new("invalid_arguments", error))?;
        self.spawn(move |host, cancel| tool(host, args, cancel)).await
    }

    /// Runs work that a cancelled request stops or, if it has not begun, prevents.
    pub(super) async fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Host, CancelHandle) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let guard = CancelOnDrop(CancelHandle::new());
        let (host, cancel) = (Arc::clone(self.host), guard.0.clone());
        let task = async { tokio::task::spawn_blocking(move || work(&host, cancel)).await };
        match self.context.ct.run_until_cancelled(task).await {
            Some(finished) => finished.map_err(|error| Refusal::new("internal", error))?,
            None => Err(cancelled()),
        }
    }
}

pub(super) fn cancelled() -> Refusal {
    Refusal::new("cancelled", "the request was cancelled")
}

/// A draft made under another policy could hold what this one hides, or be allowed where this one would refuse.
fn load(host: &Host, id: &str) -> Result<Draft, Refusal> {
    let draft = host.workspace.load(id)?;
    if *draft.policy() != *host.sandbox.policy() {
        return Err(Refusal::new("other_policy", format!("draft {} was made under another policy", draft.id())));
    }
    Ok(draft)
}

pub(super) fn run(host: &Host, args: RunArgs, cancel: CancelHandle) -> Result<Json, Refusal> {
    let mut script = Script::new(args.code).args(args.args.unwrap_or_default()).cancel(cancel);
    if let Some(id) = &args.onto {
        script = script.onto(&load(host, id)?);
    }
    for (name, value) in args.inputs.unwrap_or_default() {
        script = script.input_value(name, value.into());
    }
    let draft = host.sandbox.run(&host.workspace, script)?;
    host.workspace.save(&draft)?;
    let (patch, next_offset) = report::patch_page(&draft, 0, PATCH_PREVIEW_BYTES)?;
    let mut object = report::draft(&draft);
    if let (Some(truncated), Some(_)) = (object["truncated"].as_array_mut(), next_offset) {
        truncated.push("patch".into());
    }
    (object["patch"], object["next_offset"]) = (patch.into(), next_offset.into());
    Ok(object)
}

pub(super) fn diff(host: &Host, args: DiffArgs, _: CancelHandle) -> Result<Json, Refusal> {
    let draft = load(host, &args.id)?;
    let (patch, next_offset) = report::patch_page(&draft, args.offset, PATCH_PAGE_BYTES)?;
    let truncated = Vec::from_iter(next_offset.map(|_| "patch"));
    Ok(json!({ "id": draft.id(), "patch": patch, "next_offset": next_offset, "truncated": truncated }))
}

pub(super) fn show(host: &Host, args: DraftArgs, _: CancelHandle) -> Result<Json, Refusal> {
    Ok(report::draft(&load(host, &args.id)?))
}

pub(super) fn list(host: &Host, args: ListArgs, _: CancelHandle) -> Result<Json, Refusal> {
    let list = host.workspace.drafts()?;
    let drafts: Json = list.drafts.iter().skip(args.offset).take(LIST_PAGE).map(DraftSummary::to_json).collect();
    let next_offset = Some(args.offset.saturating_add(LIST_PAGE)).filter(|&next| next < list.drafts.len());
    let truncated = Vec::from_iter(next_offset.map(|_| "drafts"));
    Ok(
        json!({ "drafts": drafts, "unreadable": list.unreadable.len(), "next_offset": next_offset, "truncated": truncated }),
    )
}

pub(super) fn reject(host: &Host, args: DraftArgs, _: CancelHandle) -> Result<Json, Refusal> {
    Ok(host.workspace.reject(&load(host, &args.id)?)?.summary().to_json())
}

pub(super) fn check(host: &Host, args: DraftArgs, cancel: CancelHandle) -> Result<Json, Refusal> {
    let options = CheckOptions::new().reviewers(&host.reviewers).cancel(cancel);
    Ok(report::draft(&host.workspace.check(&load(host, &args.id)?, &options)?))
}

/// The first half of a commit: nobody should be asked about a draft that is stale, or that its checks refuse.
pub(super) fn prepare_commit(host: &Host, args: DraftArgs, cancel: CancelHandle) -> Result<Draft, Refusal> {
    let draft = load(host, &args.id)?;
    if !matches!(draft.state(), State::Pending | State::Approved) {
        return Ok(draft);
    }
    let draft = host.workspace.check(&draft, &CheckOptions::required().reviewers(&host.reviewers).cancel(cancel))?;
    if let Decision::Review(_) = draft.decide() {
        host.workspace.ensure_fresh(&draft)?;
    }
    Ok(draft)
}

//! The commands that inspect or judge stored drafts, and leave the folder alone.

use std::io::{self, IsTerminal};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use draftrun::{
    Approval, ChangeKind, CheckOptions, CheckStatus, Draft, DraftSummary, Effect, EffectOrigin, EffectOutcome, FileStat,
};
use serde_json::{Value as Json, json};

use super::commit::current_user;
use super::console::{BAD, Console, GOOD, NOTICE, PLAIN, STRONG, print_json, shown_path, warn};
use super::interrupt::Interrupts;
use super::{Context, Kind, Outcome, render};

pub(super) fn list(context: &Context) -> Outcome {
    let list = context.workspace()?.drafts()?;
    list.unreadable.iter().for_each(warn);
    if context.json {
        let drafts: Json = list.drafts.iter().map(DraftSummary::to_json).collect();
        let unreadable: Json = list.unreadable.iter().map(ToString::to_string).collect();
        return print_json(json!({ "drafts": drafts, "unreadable": unreadable })).map(|()| 0);
    }
    let Some(width) = list.drafts.iter().map(|draft| draft.id.len()).max() else {
        Console::stderr().line(PLAIN, "This folder has no drafts.");
        return Ok(0);
    };
    let mut console = Console::stdout();
    console.line(STRONG, format_args!("{:width$}  {:20}  STATE      VERDICT  CHANGES  SCRIPT", "ID", "CREATED"));
    for draft in &list.drafts {
        console.text(PLAIN, format_args!("{:width$}  {}  {:9}  ", draft.id, render::time(draft.created), draft.state));
        console.text(render::verdict_style(draft.verdict), format_args!("{:7}", draft.verdict));
        console.line(PLAIN, format_args!("  {:7}  {}", draft.changes, render::one_line(&draft.name)));
    }
    console.finish().map(|()| 0)
}

pub(super) fn show(context: &Context, id: &str, with_effects: bool, with_script: bool) -> Outcome {
    let (_, draft) = context.load(id)?;
    if context.json {
        let mut object = draft.to_json();
        if with_script {
            let script = |(name, source)| json!({ "name": name, "source": String::from_utf8_lossy(source) });
            object["scripts"] = draft.programs().map(script).collect();
        }
        if with_effects {
            object["effects"] = draft.effects().iter().map(effect_json).collect();
            object["effects_omitted"] = draft.effects_omitted().into();
        }
        return print_json(object).map(|()| 0);
    }
    let mut console = Console::stdout();
    render::details(&mut console, &draft);
    if with_script {
        for (name, source) in draft.programs() {
            render::quoted(&mut console, &format!("source of {}", render::one_line(name)), source);
        }
    }
    if with_effects {
        console.labelled(STRONG, "effects", draft.effects().len());
        draft.effects().iter().for_each(|effect| console.line(PLAIN, format_args!("  {effect}")));
        if draft.effects_omitted() > 0 {
            console.line(NOTICE, format_args!("  and {} more that did not fit in the log", draft.effects_omitted()));
        }
    }
    console.finish().map(|()| 0)
}

fn effect_json(effect: &Effect) -> Json {
    let mut object = json!({ "kind": effect.kind() });
    set_bytes(&mut object, "path", effect.path());
    if let Some(destination) = effect.destination() {
        set_bytes(&mut object, "destination", destination);
    }
    match effect.origin() {
        EffectOrigin::Function(name) => (object["origin"], object["function"]) = (json!("function"), json!(name)),
        origin => object["origin"] = json!(origin),
    }
    match effect.outcome() {
        EffectOutcome::Errno(errno) => (object["outcome"], object["errno"]) = (json!("errno"), json!(errno)),
        outcome => object["outcome"] = json!(outcome),
    }
    object
}

/// Bytes that are not UTF-8 also get an exact twin, `NAME_base64`.
fn set_bytes(object: &mut Json, name: &str, bytes: &[u8]) {
    object[name] = String::from_utf8_lossy(bytes).into();
    if str::from_utf8(bytes).is_err() {
        object[format!("{name}_base64")] = BASE64_STANDARD.encode(bytes).into();
    }
}

pub(super) fn diff(context: &Context, id: &str) -> Outcome {
    let (_, draft) = context.load(id)?;
    if context.json {
        let mut object = json!({ "id": draft.id(), "digest": draft.digest() });
        set_bytes(&mut object, "patch", &draft.patch_bytes()?);
        return print_json(object).map(|()| 0);
    }
    let mut console = Console::stdout();
    if console.is_coloured() || io::stdout().is_terminal() {
        render::patch(&mut console, &draft)?;
    } else {
        console.exact(&draft.patch_bytes()?);
    }
    console.finish().map(|()| 0)
}

pub(super) fn diff_stat(context: &Context, id: &str) -> Outcome {
    let (_, draft) = context.load(id)?;
    let files = draft.file_stats()?;
    if context.json {
        let files: Json = files.iter().map(stat_json).collect();
        return print_json(json!({ "id": draft.id(), "digest": draft.digest(), "files": files })).map(|()| 0);
    }
    let mut console = Console::stdout();
    let (added, removed) =
        files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    let width = added.max(removed).to_string().len() + 1;
    for file in &files {
        console.text(GOOD, format_args!("{:>width$} ", format!("+{}", file.added)));
        console.text(BAD, format_args!("{:>width$}  ", format!("-{}", file.removed)));
        if let Some(from) = &file.renamed_from {
            console.text(PLAIN, format_args!("{} => ", shown_path(from)));
        }
        console.text(PLAIN, shown_path(&file.path));
        match file.kind {
            _ if file.renamed_from.is_some() => {}
            ChangeKind::Create => console.text(GOOD, " (new)"),
            ChangeKind::Delete => console.text(BAD, " (deleted)"),
            ChangeKind::Metadata => console.text(NOTICE, " (mode)"),
            ChangeKind::Modify => {}
        }
        if file.binary {
            console.text(NOTICE, format_args!(" (binary, {} => {} bytes)", file.size_before, file.size_after));
        }
        console.exact(b"\n");
    }
    let (paths, added) = (render::count(files.len() as u64, "path"), render::count(added, "line"));
    console.line(STRONG, format_args!("{paths} changed, {added} added, {removed} removed"));
    console.finish().map(|()| 0)
}

fn stat_json(file: &FileStat) -> Json {
    let mut object = json!({
        "kind": file.kind, "added": file.added, "removed": file.removed, "binary": file.binary,
        "size_before": file.size_before, "size_after": file.size_after, "renamed_from": null,
    });
    set_bytes(&mut object, "path", file.path.as_os_str().as_encoded_bytes());
    if let Some(from) = &file.renamed_from {
        set_bytes(&mut object, "renamed_from", from.as_os_str().as_encoded_bytes());
    }
    object
}

pub(super) fn check(context: &Context, id: &str, names: &[String], subfolder: Option<String>) -> Outcome {
    let (workspace, draft) = context.load(id)?;
    let interrupts = Interrupts::catch();
    let mut options = CheckOptions::new().names(names).cancel(interrupts.cancel_handle());
    if let Some(subfolder) = subfolder {
        options = options.directory(subfolder);
    }
    let checked = workspace.check(&draft, &options);
    interrupts.finish()?;
    let draft = checked?;
    conclude(context, &draft, Console::stdout(), |console| {
        render::checks(console, &draft);
        render::verdict(console, &draft, usize::MAX);
    })?;
    // The draft also keeps the results of earlier commands. A subfolder follows a name after a colon.
    let was_asked_for = |id: &str| {
        let id = id.split(':').next().unwrap_or(id);
        names.is_empty() || names.iter().any(|name| name.eq_ignore_ascii_case(id))
    };
    let mut results = draft.check_results().iter().filter(|result| was_asked_for(&result.id)).peekable();
    let has_passed = results.peek().is_some() && results.all(|result| result.status == CheckStatus::Passed);
    Ok(if has_passed { 0 } else { Kind::Denied.status() })
}

pub(super) fn approve(context: &Context, id: &str, by: Option<String>, valid_for: Option<Duration>) -> Outcome {
    let (workspace, draft) = context.load(id)?;
    let (by, valid_for) = (by.unwrap_or_else(current_user), valid_for.unwrap_or(Approval::DEFAULT_VALIDITY));
    let draft = workspace.approve(&draft, &by, valid_for)?;
    // The approval stands, since the folder may yet change back.
    let is_fresh = workspace.ensure_fresh(&draft).map_err(warn).is_ok();
    conclude(context, &draft, Console::stderr(), |console| {
        render::approval(console, &draft);
        if is_fresh {
            console.line(PLAIN, format_args!("To apply: {}", context.command_for("commit", &draft)));
        }
    })
}

pub(super) fn reject(context: &Context, id: &str) -> Outcome {
    let (workspace, draft) = context.load(id)?;
    let draft = workspace.reject(&draft)?;
    conclude(context, &draft, Console::stderr(), |console| {
        console.line(PLAIN, format_args!("Rejected draft {}.", draft.id()));
    })
}

/// Prints the draft as JSON, or else what `say` writes.
fn conclude(context: &Context, draft: &Draft, mut console: Console, say: impl FnOnce(&mut Console)) -> Outcome {
    if context.json {
        return print_json(draft.to_json()).map(|()| 0);
    }
    say(&mut console);
    console.finish().map(|()| 0)
}

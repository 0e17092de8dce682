//! Tells the history where steps begin and end, and tells the user what it has to say.
//!
//! No fault of the history changes a verdict. A session's first one is told, and the rest are only logged.

use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::rc::Rc;

use super::event::{HookEvent, Moment, ToolCall};
use super::reply::Reply;
use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::harness::Harness;
use crate::history::{Attempt, Author, Begun, Ending, History, Loss, Technique};
use crate::installation::Installation;
use crate::policy::OwnEditsTest;
use crate::shell::{Access, Analysis};
use crate::text;

/// More would bury the first.
const MAX_LOSSES_TOLD: usize = 10;

pub(super) struct Recorder<'a> {
    history: Rc<History>,
    installation: &'a Installation,
    harness: &'a Harness,
    event: &'a HookEvent,
}

impl<'a> Recorder<'a> {
    /// `None` where no history is kept.
    pub(super) fn of(installation: &'a Installation, harness: &'a Harness, event: &'a HookEvent) -> Option<Self> {
        let config = &installation.config;
        let history = config.keeps_history().then(|| History::of(installation.repo.as_ref(), config).ok())??;
        Some(Self { history: Rc::new(history), installation, harness, event })
    }

    fn author(&self) -> Author {
        let harness = Some(self.harness.id.to_owned());
        Author { session: self.event.session.clone(), subagent: self.event.agent.clone(), harness }
    }

    /// For a call that nothing has refused.
    pub(super) fn begin(&self, call: &ToolCall, analysis: &Analysis) -> Begun {
        let begun = contain(|| {
            if needs_no_step(analysis) {
                return self.history.pass(&self.author()).map(|()| Begun { endangered: Vec::new(), saving: Ok(()) });
            }
            let tool = &self.event.tool;
            self.history.begin(&Attempt {
                author: self.author(),
                id: &tool.id,
                text: &in_words(call, &self.event.cwd, tool.overwrites),
                cwd: &self.event.cwd,
                analysis,
                technique: technique_of(call, tool.overwrites),
                is_background: tool.is_detached || analysis.leaves_a_job,
            })
        });
        begun.unwrap_or_else(|fault| Begun { endangered: Vec::new(), saving: Err(fault) })
    }

    /// For a call that was refused after its step had begun.
    pub(super) fn cancel(&self) {
        // If it stays open, the next call ends it.
        let _ = self.history.cancel(&self.author());
    }

    /// Ends the steps that an event shows to be over. It comes before anything that we run ourselves, such as a verifier.
    pub(super) fn note_event(&self) -> Result<()> {
        let session = &self.event.session;
        contain(|| match &self.event.moment {
            Moment::AfterTool(_) if !self.event.tool.is_detached => {
                self.history.end(&self.author(), &self.event.tool.id)
            }
            Moment::Stop { .. } => self.history.end_turn(session, Ending::Seen),
            Moment::Prompt(prompt) if self.harness.is_notice(prompt) => Ok(()),
            Moment::SessionStart | Moment::Prompt(_) | Moment::SessionEnd => {
                self.history.end_turn(session, Ending::Unseen)
            }
            _ => Ok(()),
        })
    }

    /// Adds to a reply what the turn has destroyed, if it ends here, and the fault of [`Self::note_event`].
    pub(super) fn add_news(&self, reply: Reply, mut recorded: Result<()>) -> Reply {
        let mut reply = add_losses_elsewhere(reply, self.event, Some(&self.history));
        if matches!(self.event.moment, Moment::Stop { .. }) && reply.has_room_to_tell() {
            match contain(|| self.history.new_losses(&self.event.session)) {
                Ok(losses) if losses.is_empty() => {}
                Ok(losses) => reply = reply.telling(notice(&losses)),
                Err(fault) => recorded = Err(fault),
            }
        }
        // Nobody reads the reply to a session's end, and that to its start may have other things to say.
        if matches!(self.event.moment, Moment::SessionStart | Moment::SessionEnd) {
            reply
        } else {
            self.add_fault(reply, recorded)
        }
    }

    pub(super) fn add_fault(&self, reply: Reply, saving: Result<()>) -> Reply {
        let Err(fault) = saving else { return reply };
        debug!("history: {fault}");
        if !reply.has_room_to_tell() || !self.is_first_fault() {
            return reply;
        }
        reply.telling(format!(
            "{}: Work goes on, but `agent-ops undo` may not bring all of it back. {} This is said once in a session.",
            Code::HistoryUnavailable,
            fault.message
        ))
    }

    /// The mark is an empty file, for which even a full disk has room. It cannot lie in the history, which is at fault.
    fn is_first_fault(&self) -> bool {
        let whose = [self.history.folder().as_os_str().as_encoded_bytes(), self.event.session.as_bytes()].concat();
        let name = format!("agent-ops-told-{}", text::short_hash(whose, 16));
        let marks = [std::env::temp_dir(), self.installation.log_dir()].map(|folder| folder.join(&name));
        !marks.iter().any(|mark| mark.exists()) && marks.iter().any(|mark| File::create_new(mark).is_ok())
    }

    /// Says whether this session made a file, and nobody else has changed it.
    pub(super) fn own_file_test(&self) -> OwnEditsTest {
        let history = Rc::clone(&self.history);
        let author = self.author();
        Box::new(move |file| history.pass(&author).is_ok() && history.is_made_by(file, &author.session))
    }

    /// Says whether this session wrote a file.
    pub(super) fn authorship_test(&self) -> Box<dyn Fn(&Path) -> bool> {
        let history = Rc::clone(&self.history);
        let author = self.author();
        Box::new(move |file| contain(|| Ok(history.was_written_by(file, &author))).unwrap_or(false))
    }

    /// Says whether a file is clean, or holds only what this session wrote.
    pub(super) fn own_edits_test(&self) -> OwnEditsTest {
        let history = Rc::clone(&self.history);
        let author = self.author();
        Box::new(move |file| history.pass(&author).is_ok() && history.holds_only_edits_of(file, Some(&author.session)))
    }
}

/// At a stop, adds what the turn destroyed in histories other than `here`, as when it deleted `.git` or ran `git init`.
pub(super) fn add_losses_elsewhere(reply: Reply, event: &HookEvent, here: Option<&History>) -> Reply {
    if !matches!(event.moment, Moment::Stop { .. }) || !reply.has_room_to_tell() {
        return reply;
    }
    let mut losses = Vec::new();
    for history in History::all_of_session(&event.session) {
        if here.is_none_or(|here| here.folder() != history.folder()) {
            // A checkout that is gone cannot be looked at, and that is no news.
            let _ = contain(|| history.end_steps_of(&event.session, Ending::Seen));
            losses.extend(contain(|| history.new_losses(&event.session)).unwrap_or_default());
        }
    }
    if losses.is_empty() { reply } else { reply.telling(notice(&losses)) }
}

/// `undo` lets a person do more than an agent, and tells the two apart by the environment.
pub(super) fn check_disguise(call: &ToolCall, analysis: &Analysis) -> Option<Error> {
    let command = call.command().or_else(|| Some(&analysis.mcp_call()?.arguments));
    let command = command.filter(|_| analysis.own_subcommands().any(|name| name == "undo"))?;
    let mut variables = Harness::all_session_variables().chain([crate::env::SESSION_VARIABLE]);
    let clears_all = ["env -i", "env - ", "--ignore-environment", "exec -c", "sudo ", "doas ", "su "]
        .iter()
        .any(|words| command.contains(words));
    (clears_all || variables.any(|name| command.contains(name))).then(|| {
        Code::PersonRequired
            .error("This would run `agent-ops undo` in another's name. Run it plainly, or ask the user to.")
    })
}

/// True of a call that only reads, and of an undo, which records itself.
fn needs_no_step(analysis: &Analysis) -> bool {
    analysis.runs_only_ourselves() && analysis.own_subcommands().all(|name| matches!(name, "undo" | "history"))
}

fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Code::Internal.error("The history failed. Please report this.")))
}

fn technique_of(call: &ToolCall, overwrites: bool) -> Technique {
    match call {
        ToolCall::Shell(_) => Technique::Command,
        ToolCall::Mcp(call) if !call.only_writes() => Technique::Command,
        _ if overwrites => Technique::Overwrite,
        _ => Technique::Edit,
    }
}

fn in_words(call: &ToolCall, cwd: &Path, overwrites: bool) -> String {
    if let ToolCall::Mcp(call) = call {
        return call.summary();
    }
    let ToolCall::Files(files) = call else { return call.command().unwrap_or_default().to_owned() };
    let deeds = files.iter().map(|file| {
        let verb = match file.access {
            Access::Delete => "delete",
            _ if overwrites => "write",
            _ => "edit",
        };
        format!("{verb} {}", crate::fs::path::shown(&file.path, cwd))
    });
    deeds.collect::<Vec<_>>().join("; ")
}

fn notice(losses: &[Loss]) -> String {
    let mut notice = format!("{}: This turn destroyed what was there before the session.", Code::HistoryLoss);
    // The latest must be undone first, where two touch one path.
    for Loss { text, command, .. } in losses.iter().rev().take(MAX_LOSSES_TOLD) {
        notice += &format!("\n{text}");
        if let Some(command) = command {
            notice += &format!(" To get it back, run `{command}`.");
        }
    }
    if losses.len() > MAX_LOSSES_TOLD {
        notice += "\n`agent-ops history` lists the other steps.";
    }
    notice
}

//! Decides whether a tool call may run.
//!
//! The rules speak first, then the worktree guard, and then the history saves what the call could destroy. A permit is
//! spent last, when nothing else stands in the call's way, so that a person never has to grant one twice. Each refusal
//! is logged, and a log that cannot be written changes no verdict.

use super::event::{HookEvent, ToolCall};
use super::history::{self, Recorder};
use super::objection::{self, JudgedCall, Objection};
use super::reply::Reply;
use super::turn::begin_session;
use super::{effects, isolation};
use crate::debug_log::debug;
use crate::error::{Code, Error, Result};
use crate::harness::Harness;
use crate::installation::Installation;
use crate::policy::log::{LogRecord, LoggedDecision, RefusalLog};
use crate::policy::{Verdict, permit};
use crate::project::Project;
use crate::session;
use crate::shell::Analysis;
use crate::text::{self, secrets};

/// A tool call that waits for its answer.
pub(super) struct PendingCall<'a> {
    pub installation: &'a Installation,
    pub project: Option<&'a Project>,
    pub harness: &'a Harness,
    pub event: &'a HookEvent,
    pub call: &'a ToolCall,
}

impl PendingCall<'_> {
    pub(super) fn answer(&self) -> Result<Reply> {
        let recorder = Recorder::of(self.installation, self.harness, self.event);
        let judged = self.judge(recorder.as_ref())?;
        let objection = judged.as_ref().and_then(|judged| judged.objection.as_ref());
        if let Some(objection) = objection
            && objection.is_final(self.harness)
        {
            return Ok(self.settle(objection));
        }
        let analysis = judged.as_ref().map(|judged| &judged.analysis);
        if let Some(refusal) = self.check_session(analysis)?.or_else(|| self.check_guessed_path()) {
            return Ok(self.refuse(&refusal));
        }
        let Some((recorder, analysis)) = recorder.zip(analysis) else { return Ok(self.conclude(objection)) };
        if let Some(refusal) = history::check_disguise(self.call, analysis) {
            return Ok(self.refuse(&refusal));
        }
        let begun = recorder.begin(self.call, analysis);
        // A person who is asked anyway, or who has given a permit, is not asked twice.
        let is_decided = objection.is_some_and(|objection| objection.verdict > Verdict::Pass);
        let reply = if begun.endangered.is_empty() || is_decided {
            self.conclude(objection)
        } else {
            self.conclude(Some(&Objection::to_destroying(&begun.endangered, self.event, self.call)))
        };
        if matches!(reply, Reply::Deny(_)) {
            recorder.cancel();
        }
        Ok(recorder.add_fault(reply, begun.saving))
    }

    fn conclude(&self, objection: Option<&Objection>) -> Reply {
        let reply = objection.map_or(Reply::Silent, |objection| self.settle(objection));
        match (reply, &self.event.rewritable) {
            (Reply::Silent, Some(input)) => Reply::Rewrite(input.clone()),
            (reply, _) => reply,
        }
    }

    /// `None` where no rule is in force.
    fn judge(&self, recorder: Option<&Recorder<'_>>) -> Result<Option<JudgedCall>> {
        let config = &self.installation.config;
        // Proof would mean nothing if the agent could write it, so the gate brings the rules against that with it.
        if !config.guards() && !config.gates() {
            debug!("policy: no rule applies, because neither the guard nor the gate is on");
            return Ok(None);
        }
        let goal_file = self.project.and_then(Project::goal_file);
        objection::judge(self.installation, self.event, self.call, goal_file.as_deref(), recorder).map(Some)
    }

    /// Notes the call for the gate, and returns the worktree guard's refusal, if any.
    fn check_session(&self, analysis: Option<&Analysis>) -> Result<Option<Error>> {
        let config = &self.installation.config;
        let Some(project) = self.project else { return Ok(None) };
        if !config.watches_stops() && !config.isolates() {
            return Ok(None);
        }
        let analysis = match analysis {
            Some(analysis) => analysis,
            None => &effects::of_call(self.call, &self.event.cwd),
        };
        self.note_session(project, analysis)?;
        if !config.isolates() {
            return Ok(None);
        }
        let refusal = isolation::check(project, self.harness, self.event, self.call, analysis)?;
        match &refusal {
            Some(refusal) => debug!("worktree: refused: {refusal}"),
            None => debug!("worktree: the call changes nothing that is closed to this writer"),
        }
        Ok(refusal)
    }

    /// Records where the session stands before a call can change that.
    fn note_session(&self, project: &Project, analysis: &Analysis) -> Result<()> {
        let begun = begin_session(project, self.harness, self.event);
        if analysis.only_reads() {
            // Whoever must find out what is wrong with the repository needs to look around.
            return Ok(());
        }
        begun?;
        // `doctor` says so if this keeps failing.
        let _ = project.catch_up_backup();
        if project.config.watches_stops() {
            session::note_visits(project, &self.event.session, || analysis.places())?;
        }
        Ok(())
    }

    /// The harness searches folders that we may not know of, so the file that it would pick cannot be judged.
    fn check_guessed_path(&self) -> Option<Error> {
        let ToolCall::Files(files) = self.call else { return None };
        if !self.installation.config.judges() {
            return None;
        }
        let missing = files.iter().find(|file| file.is_guessed)?;
        Some(Code::PolicyDenied.error(format!(
            "{} does not exist, so this tool would edit some other file of that name. Call it again with the file's whole path.",
            missing.path.display()
        )))
    }

    /// Answers an objection, spending a permit if there is one.
    fn settle(&self, objection: &Objection) -> Reply {
        let decision = match objection.verdict {
            Verdict::Pass => LoggedDecision::Waived,
            _ if permit::redeem(&objection.digest) => LoggedDecision::AllowedOnce,
            Verdict::Ask if self.harness.can_ask => LoggedDecision::Asked,
            Verdict::Ask | Verdict::Deny => LoggedDecision::Denied,
        };
        // `allow-once` finds the call in the log, so without that line there is no code to give.
        let is_logged = self.log(decision, objection.rule_ids.clone(), objection.digest.clone()).is_ok();
        let mut reason = objection.explanation.clone();
        if is_logged && objection.permit_helps {
            let code = permit::code(&objection.digest);
            reason +=
                &format!("If it must run as it is, ask the user to run `agent-ops allow-once {code}` and try again.");
        }
        match decision {
            LoggedDecision::Waived | LoggedDecision::AllowedOnce => Reply::Silent,
            LoggedDecision::Asked => Reply::Ask(reason),
            LoggedDecision::Denied => Reply::Deny(reason),
        }
    }

    /// Answers with a refusal that no rule made, and that no permit lifts.
    fn refuse(&self, refusal: &Error) -> Reply {
        let _ = self.log(LoggedDecision::Denied, vec![refusal.code.as_str().to_owned()], String::new());
        Reply::Deny(refusal.to_string())
    }

    fn log(&self, decision: LoggedDecision, rule_ids: Vec<String>, digest: String) -> Result<()> {
        let exact = objection::exact_text(self.call);
        let shown = self.call.command().or(exact.split('\0').next()).unwrap_or_default();
        let record = LogRecord {
            time: jiff::Timestamp::now(),
            decision,
            session_id: text::clip(self.event.session.as_str(), 200).into_owned(),
            harness: self.harness.id.to_owned(),
            rule_ids,
            call: secrets::excerpt(shown, 2000),
            dir: text::clip(&self.event.cwd.to_string_lossy(), 2000).into_owned(),
            digest,
        };
        RefusalLog::in_state(&self.installation.create_log_dir()?).append(&record)
    }
}

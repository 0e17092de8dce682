//! A person who trusts a verifier has accepted what its scripts did then. So those pass while they are as on the base.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use once_cell::unsync::OnceCell;

use crate::config::Verifier;
use crate::fs::path;
use crate::git::{Git, Repo, worktree_record};
use crate::model::SessionId;
use crate::project::Project;
use crate::shell::{Analysis, Effect};
use crate::text;
use crate::trust::{self, Trust};

/// Nothing is looked up until a rule has matched an effect of a script.
pub(crate) struct TrustedVerifiers {
    project: Project,
    session: Option<SessionId>,
    effects: OnceCell<Vec<Effect>>,
}

impl TrustedVerifiers {
    pub(crate) fn new(project: Project, session: Option<SessionId>) -> Self {
        Self { project, session, effects: OnceCell::new() }
    }

    /// Whether one of them has this very effect, by the same way through its scripts.
    ///
    /// `analyse` reads a command line that starts in a folder.
    pub(super) fn have(&self, effect: &Effect, analyse: &dyn Fn(&str, &Path) -> Analysis) -> bool {
        let checkout = self.checkout_of(effect);
        let accepted = self.effects.get_or_init(|| self.accepted_effects(&checkout, analyse));
        let action = effect.action.to_string();
        accepted
            .iter()
            .any(|own| own.place == effect.place && own.dir == effect.dir && own.action.to_string() == action)
    }

    /// The session may stand in the main checkout, and run the script in its worktree.
    fn checkout_of(&self, effect: &Effect) -> PathBuf {
        let own = &self.project.repo;
        let around = effect.place.as_ref().and_then(|place| Repo::discover(place.file().parent()?));
        around
            .filter(|repo| repo.common_dir == own.common_dir)
            .map_or_else(|| own.checkout.clone(), |repo| repo.checkout)
    }

    fn accepted_effects(&self, checkout: &Path, analyse: &dyn Fn(&str, &Path) -> Analysis) -> Vec<Effect> {
        if !trust::status(&self.project.repo, &self.project.config).is_ok_and(|trust| trust == Trust::Trusted) {
            return Vec::new();
        }
        let base = self.base_of(checkout);
        let mut effects = Vec::new();
        for verifier in &self.project.config.verification.commands {
            let analysis = analyse(&line_of(verifier), &path::normalise(&checkout.join(&verifier.cwd)));
            if analysis.files_read.iter().all(|file| is_as_in(&base, file, checkout)) {
                effects.extend(analysis.effects);
            }
        }
        effects
    }

    /// The commit that the work started from, so that committing a changed script does not make it trusted.
    fn base_of(&self, checkout: &Path) -> String {
        if let Some(worktree) = worktree_record::at(checkout) {
            return worktree.base.to_string();
        }
        let session = self.session.as_ref().filter(|_| self.project.has_store());
        let record = session.and_then(|id| self.project.store().ok()?.session(id).ok()?);
        record.and_then(|record| record.start_head).map_or_else(|| "HEAD".to_owned(), |commit| commit.to_string())
    }
}

fn line_of(verifier: &Verifier) -> String {
    let exports = verifier.env.iter().map(|(name, value)| format!("export {name}={}; ", text::quote(value)));
    exports.chain([verifier.command_line()]).collect()
}

fn is_as_in(commit: &str, file: &Path, checkout: &Path) -> bool {
    let real = path::real(file);
    let Ok(inside) = real.strip_prefix(checkout) else { return false };
    let git = Git::at(checkout);
    let Ok(Some(committed)) = git.entry(commit, inside) else { return false };
    git.text(&[OsStr::new("hash-object"), OsStr::new("--"), inside.as_os_str()]).is_ok_and(|hash| hash == committed.id)
}

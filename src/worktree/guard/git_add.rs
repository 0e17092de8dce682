//! Notes how files get staged, so that a commit can tell a file that was named from one that was swept up.

use std::path::Path;

use crate::fs::path;
use crate::git::Repo;
use crate::shell::{self, Action, Effect, Word};
use crate::worktree::record::PathLog;

/// Call this for a command that is about to run in `cwd`.
pub(super) fn note(effect: &Effect, cwd: &Path) {
    let Action::Run(call) = &effect.action else { return };
    let [subcommand, pathspecs @ ..] = &call.operands[..] else { return };
    if call.program != "git" || !matches!(subcommand.word.text.as_str(), "add" | "stage") || call.is_inert() {
        return;
    }
    let dir = path::real(if shell::is_known(&effect.dir.text) { Path::new(&effect.dir.text) } else { cwd });
    let Some(repo) = Repo::discover(&dir).filter(Repo::is_linked) else { return };
    let mut is_blanket = pathspecs.is_empty() && !call.has("-u") && !call.has("--update");
    for pathspec in pathspecs {
        let named = is_name(&pathspec.word).then(|| path::normalise(&dir.join(&pathspec.word.text)));
        // What is not there yet may become a folder.
        is_blanket |= !named.as_ref().is_some_and(|named| named.is_file());
        if let Some(named) = named {
            PathLog::StagedByName.note(&repo.git_dir, &named);
        }
    }
    if is_blanket {
        PathLog::BlanketAdds.note(&repo.git_dir, &dir);
    }
}

fn is_name(word: &Word) -> bool {
    !word.glob && shell::is_known(&word.text)
}

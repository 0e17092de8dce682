//! Inside a script, only a certain harm is an effect. The history covers the rest.
//!
//! An agent can be asked to spell out a path that it typed. It cannot be asked that of every `rm -rf "$BUILD_DIR"` in a
//! project's scripts.

use std::path::Path;

use super::state::Walker;
use crate::git::Repo;
use crate::shell::word::is_known;
use crate::shell::{Access, Action, Call, Word};

const MAX_OWN_FOLDERS: usize = 64;

impl Walker<'_> {
    /// Whether an action of a script is left out, because it is uncertain or touches only what the script made.
    pub(super) fn is_no_certain_harm(&self, action: &Action) -> bool {
        match action {
            Action::File(_, target) if !is_known(&target.path.text) => true,
            Action::File(Access::Delete | Access::Erase | Access::Revert, target) => {
                self.is_in_own_folder(&target.path)
            }
            // What is unknown may be the `where`.
            Action::Query { statement, .. } => {
                !is_known(statement.rsplit(' ').next().unwrap_or_default())
                    && ["delete from ", "update "].iter().any(|verb| statement.starts_with(verb))
            }
            _ => false,
        }
    }

    /// Notes the folders that a script's command makes.
    pub(super) fn note_own_folders(&mut self, call: &Call) {
        let operands: Vec<_> = call.operand_words().collect();
        let made = match (call.program.as_str(), &operands[..]) {
            ("mkdir", folders) => folders,
            ("cp" | "rsync", [_, .., last]) | ("venv" | "virtualenv", [.., last]) => std::slice::from_ref(last),
            ("git", [verb, _, last]) if verb.text == "clone" => std::slice::from_ref(last),
            _ => &[],
        };
        for folder in made {
            let new =
                self.local_path(folder).filter(|it| !self.own_folders.contains(it) && it.symlink_metadata().is_err());
            self.own_folders.extend(new.filter(|_| self.own_folders.len() < MAX_OWN_FOLDERS));
        }
    }

    fn is_in_own_folder(&self, path: &Word) -> bool {
        !self.own_folders.is_empty() && {
            let path = path.tidied();
            self.own_folders.iter().any(|own| Path::new(&path.text).starts_with(own))
        }
    }

    /// Whether a script's git command may well work on something other than the user's work. `dir` is where it runs.
    pub(super) fn may_spare_users_repository(&self, call: &Call, dir: &Word) -> bool {
        let operands: Vec<_> = call.operand_texts().collect();
        match operands[..] {
            // A remote is the same from anywhere, and the others make a repository.
            ["push" | "init" | "clone", ..] | ["worktree", "add", ..] => return false,
            ["worktree", "remove", name] | ["branch", name] if !is_known(name) => return true,
            ["clean", _, ..] if self.cleans_nothing_certain(&call.operand_words().skip(1).collect::<Vec<_>>(), dir) => {
                return true;
            }
            _ => {}
        }
        if !is_known(&dir.text) || dir.glob {
            return true;
        }
        let dir = dir.tidied();
        let folder = Path::new(&dir.text);
        let Some(repo) = Repo::discover(folder) else { return true };
        if self.is_in_own_folder(&dir) {
            // From a plain new folder, any other command reaches the repository around it.
            return operands.first() == Some(&"clean") || self.cloned.iter().any(|top| self.is_own_clone(top, folder));
        }
        let was_cloned_before = self.cloned.contains(&repo.checkout) && !self.setting.dir.starts_with(&repo.checkout);
        was_cloned_before || !folder.exists()
    }

    fn is_own_clone(&self, top: &Path, folder: &Path) -> bool {
        folder.starts_with(top) && self.is_in_own_folder(&Word::of_path(top))
    }

    fn cleans_nothing_certain(&self, paths: &[&Word], dir: &Word) -> bool {
        paths.iter().all(|path| !is_known(&path.text) || self.is_in_own_folder(&path.resolved(dir)))
    }

    /// Notes where a script keeps a repository of its own, which an earlier run may have left there.
    pub(super) fn note_clone(&mut self, call: &Call, dir: &Word) {
        let folder = match call.operand_texts().collect::<Vec<_>>()[..] {
            ["clone", _, folder] | ["init", folder] => Word::literal(folder),
            ["clone", url] => Word::literal(Word::literal(url).file_name().trim_end_matches(".git")),
            ["init"] => Word::here(),
            _ => return,
        };
        let folder = self.local_path(&folder.resolved(dir));
        self.cloned.extend(folder.filter(|_| self.cloned.len() < MAX_OWN_FOLDERS));
    }
}

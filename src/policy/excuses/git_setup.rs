//! A script may install the project's git hooks, and publish a site from a repository that it made for that.

use std::path::{Path, PathBuf};

use super::step::ScriptStep;
use crate::fs::path;
use crate::shell::{Access, Action, Call, Effect};

/// To push a new repository over one of these loses the project's history.
const MAIN_LINES: [&str; 6] = ["main", "master", "trunk", "develop", "dev", "HEAD"];

/// Whether it puts a hook in place, or removes one to do so. An agent could write such a script to go round the hooks.
pub(super) fn installs_a_hook(step: &ScriptStep<'_>) -> bool {
    let Action::File(access, hook) = &step.effect.action else { return false };
    let is_hook = Path::new(&hook.path.text).parent().is_some_and(|folder| folder.ends_with(".git/hooks"));
    let is_put_in_place = is_write(*access)
        || step.later.iter().any(
            |later| matches!(&later.action, Action::File(access, file) if is_write(*access) && file.path == hook.path),
        );
    let is_the_projects = step.effect.place.as_ref().is_some_and(|place| !(step.scene.is_sessions_own)(place.file()));
    is_hook && is_put_in_place && is_the_projects
}

fn is_write(access: Access) -> bool {
    matches!(access, Access::Write | Access::Replace)
}

/// As in `cd dist; git init; git commit …; git push -f URL HEAD:gh-pages`.
pub(super) fn publishes_own_repository(step: &ScriptStep<'_>) -> bool {
    let Action::Run(push) = &step.effect.action else { return false };
    let operands: Vec<_> = push.operand_texts().collect();
    let ["push", _remote, refspec] = operands[..] else { return false };
    let branch = refspec.rsplit([':', '+']).next().unwrap_or_default().trim_start_matches("refs/heads/");
    let folder = path::normalise(Path::new(&step.effect.dir.text));
    if MAIN_LINES.contains(&branch) || branch.contains('*') || step.scene.tops().any(|top| top == folder) {
        return false;
    }
    // From a clone, any other branch may hold people's work.
    let makers: &[&str] = if branch.ends_with("pages") { &["init", "clone"] } else { &["init"] };
    step.earlier_calls().any(|(effect, call)| repository_made_by(makers, call, effect).is_some_and(|it| it == folder))
}

fn repository_made_by(subcommands: &[&str], call: &Call, effect: &Effect) -> Option<PathBuf> {
    let operands: Vec<_> = call.operand_texts().collect();
    let folder = match operands[..] {
        ["init"] => ".",
        ["init", folder] | ["clone", _, folder] => folder,
        _ => return None,
    };
    let made = effect.located(folder);
    (call.program == "git" && subcommands.contains(&operands[0])).then(|| path::normalise(Path::new(&made.text)))
}

//! A script may delete or overwrite what git or the next build gives back. Many projects commit what they build.

use std::path::Path;

use super::step::ScriptStep;
use crate::policy::paths::{ResolvedPath, Scene};
use crate::policy::rule::Class;
use crate::shell::{Access, Action, Call, Effect, FileTarget};

/// No build remakes a folder of these names, so its loss breaks the project until someone notices.
const SOURCE_FOLDERS: [&str; 7] = ["src", "source", "app", "test", "tests", "spec", "migrations"];

pub(super) fn is_recoverable(step: &ScriptStep<'_>) -> bool {
    match (&step.effect.action, step.path) {
        (Action::File(Access::Revert, _), Some(path)) => holds_no_work(path),
        (Action::File(Access::Delete | Access::Erase, _), Some(path)) => {
            path.is(Class::Tracked) && holds_no_work(path) && !is_source_folder(path)
        }
        (Action::Run(call), _) if call.program == "git" => cleans_no_work(call, step.effect, step.scene),
        _ => false,
    }
}

/// Never true of a whole checkout, or of a path outside it.
fn holds_no_work(path: &ResolvedPath<'_>) -> bool {
    let is_part_of_checkout = path.is(Class::Tracked) || path.is(Class::Ignored);
    is_part_of_checkout && !path.is(Class::GitDir) && (path.is_in_throwaway_folder() || !path.is(Class::Uncommitted))
}

fn is_source_folder(path: &ResolvedPath<'_>) -> bool {
    path.is_whole() && SOURCE_FOLDERS.iter().any(|name| path.base().ends_with(name)) && !path.is_in_throwaway_folder()
}

/// `git clean` keeps to its paths, or else to the folder that it runs in.
fn cleans_no_work(call: &Call, effect: &Effect, scene: &Scene) -> bool {
    let operands: Vec<_> = call.operand_texts().collect();
    let paths = match &operands[..] {
        ["clean"] => &["."],
        ["clean", paths @ ..] => paths,
        _ => return false,
    };
    paths.iter().all(|path| {
        // Git's own patterns reach further than a shell's.
        let is_plain = !path.contains([':', '*']);
        let target = FileTarget { recursive: true, ..FileTarget::file(&Path::new(&effect.dir.text).join(path)) };
        is_plain && holds_no_work(&scene.resolve(Access::Delete, &target, effect))
    })
}

//! A mirror onto another machine, which deletes there all that its source lacks.

use std::path::Path;

use super::state::Walker;
use crate::shell::{Access, Call, Word};
use crate::text::wildcard::names;

const SYSTEM_FOLDERS: [&str; 12] =
    ["bin", "boot", "etc", "home", "lib", "opt", "root", "sbin", "srv", "usr", "var", "Users"];

impl Walker<'_> {
    /// Mirroring onto an application's own folder is how it is deployed. So only a root or a home counts as deleted.
    pub(super) fn mirror(&mut self, call: &Call) {
        let operands = call.own_operands();
        let Some(last) = operands.iter().rposition(|operand| remote_path(&operand.word).is_some()) else { return };
        let is_destination = last > 0 && operands[last + 1..].iter().all(|later| later.doubtful);
        let deletes = match call.program.as_str() {
            "rsync" => {
                call.has_one_of("--del --delete*") && operands[..last].iter().any(|source| is_contents(&source.word))
            }
            _ => call.first_operand_text() == Some("sync"),
        };
        let path = remote_path(&operands[last].word).filter(|_| is_destination && deletes);
        if let Some(folder) = path.and_then(|path| self.vital_folder(path)) {
            self.framed(|walker| {
                walker.frame.remote = true;
                walker.access_to_depth(Access::Delete, &folder, true)
            });
        }
    }

    /// The root, a folder of the system or a home, if that is where the path leads after a login.
    fn vital_folder(&self, path: &str) -> Option<Word> {
        let home = Word::of_path(self.setting.home);
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let starts_at_home = first.starts_with('~') || matches!(first, "$HOME" | "${HOME}");
        let folder = Word::literal(if starts_at_home { rest } else { path }).resolved(&home).tidied();
        match names(Path::new(&folder.text))[..] {
            _ if folder == home => Some(home),
            ["home" | "Users", _] => Some(home),
            [] => Some(folder),
            [top] if SYSTEM_FOLDERS.contains(&top) => Some(folder),
            _ => None,
        }
    }
}

/// The `PATH` of `HOST:PATH`. `HOST::MODULE` and a URL name a daemon's module, which may lie anywhere.
fn remote_path(word: &Word) -> Option<&str> {
    let after_address = word.text.split_once("]:").or_else(|| word.text.split_once(':'));
    let (host, path) = after_address?;
    (!host.contains('/') && !path.starts_with(':') && !is_url(host, path)).then_some(path)
}

fn is_url(scheme: &str, rest: &str) -> bool {
    scheme == "rsync" && rest.starts_with("//")
}

/// `dist/` is mirrored onto the destination itself, and `dist` onto a folder of that name in it.
fn is_contents(source: &Word) -> bool {
    source.text.ends_with('/') || matches!(source.file_name(), "." | "..")
}

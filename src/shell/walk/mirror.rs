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
        if let Some(path) = remote_path(&operands[last].word).filter(|_| is_destination && deletes) {
            self.mirror_onto(path);
        }
    }

    /// `lftp -e 'mirror -R --delete SOURCE TARGET'`. After a `cd`, a relative target is no longer the home.
    pub(super) fn lftp(&mut self, call: &Call) {
        let mut has_moved = call.operand_texts().any(is_url_of_a_folder);
        for command in call.arguments.iter().flat_map(|word| word.text.split([';', '\n', '&'])) {
            let words: Vec<_> = command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
            match words[..] {
                ["cd", ..] => has_moved = true,
                ["open", .., site] => has_moved = is_url_of_a_folder(site),
                ["mirror", ref arguments @ ..] => {
                    if let Some(target) =
                        emptied_target(arguments).filter(|it| !has_moved || it.starts_with(['/', '~']))
                    {
                        self.mirror_onto(target);
                    }
                }
                _ => {}
            }
        }
    }

    fn mirror_onto(&mut self, path: &str) {
        let Some(folder) = self.vital_folder(path) else { return };
        self.framed(|walker| {
            walker.frame.remote = true;
            walker.access_to_depth(Access::Delete, &folder, true)
        });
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

/// The target of lftp's `mirror`, if that uploads and deletes.
fn emptied_target<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let deletes = has_switch(arguments, 'e', "--delete") || arguments.contains(&"--delete-first");
    let is_trial = arguments.iter().any(|word| matches!(*word, "--dry-run" | "--just-print"));
    let operands: Vec<_> = arguments.iter().copied().filter(|word| !word.starts_with('-')).collect();
    let [.., source, target] = operands[..] else { return None };
    // A target that ends in `/` gets the source's name added.
    let is_target_itself = target == "/" || !target.ends_with('/') || source.ends_with(['/', '.']);
    (has_switch(arguments, 'R', "--reverse") && deletes && !is_trial && is_target_itself).then_some(target)
}

fn has_switch(arguments: &[&str], letter: char, long: &str) -> bool {
    arguments
        .iter()
        .any(|word| *word == long || (word.starts_with('-') && !word.starts_with("--") && word.contains(letter)))
}

fn is_url_of_a_folder(text: &str) -> bool {
    !text.contains(' ') && text.split_once("://").is_some_and(|(_, rest)| rest.trim_end_matches('/').contains('/'))
}

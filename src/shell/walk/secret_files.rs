//! Tells a line that replaces a secret file from one that makes it, edits it, or keeps a copy first.

use std::path::Path;

use super::state::Walker;
use crate::shell::syntax::{Part, Text};
use crate::shell::{Access, Action, Word, overwriting};
use crate::text::secret_files::is_secret;

impl Walker<'_> {
    fn secret_key(&self, path: &Word) -> Option<String> {
        Some(self.key(path)).filter(|key| is_secret(Path::new(key), self.setting.home, false))
    }

    /// Notes an access that keeps a secret file's content, or loses the copy that kept it.
    pub(super) fn note_secret_access(&mut self, access: Access, path: &Word) {
        if matches!(access, Access::Copy | Access::Move)
            && let Some(file) = self.secret_key(path)
            && self.hold(file.len())
        {
            self.secrets.replaceable.insert(file);
        }
        if access == Access::Delete
            && !self.copies.is_empty()
            && let Some(original) = self.copies.get(&self.key(path))
        {
            self.secrets.replaceable.remove(&original.tidied().text);
        }
        if matches!(access, Access::Copy | Access::Move | Access::Read | Access::Load)
            && !self.secrets.edited_copies.is_empty()
            && let Some(original) = self.secrets.edited_copies.get(&self.key(path))
        {
            self.secrets.replaceable.insert(original.clone());
        }
    }

    /// As in `for f in */.env; do cp sample $f; done`. Whether a file is the only copy is asked of each by itself.
    pub(super) fn replace_each_secret(&mut self, pattern: &Word) {
        if self.secret_key(pattern).is_some() {
            self.for_each_file(pattern, |walker, file| walker.access(walker.access_to_overwrite(file, ""), file));
        }
    }

    /// Notes a script's `sed … .env > COPY`, for a command whose effects start at `first_effect`.
    pub(super) fn note_edited_copy(&mut self, copy: &Word, first_effect: usize) {
        let original = self.files_read_since(first_effect).find_map(|file| self.secret_key(file));
        let Some(original) = original else { return };
        let copy = self.key(copy);
        if copy != original && !copy.starts_with("/dev/") && self.hold(copy.len() + original.len()) {
            self.secrets.edited_copies.insert(copy, original);
        }
    }

    /// The latest few, whether they were shown or not.
    fn files_read_since(&self, first_effect: usize) -> impl Iterator<Item = &Word> {
        const LOOK_BACK: usize = 32;
        self.effects[first_effect..].iter().rev().take(LOOK_BACK).filter_map(|effect| match &effect.action {
            Action::File(Access::Read | Access::Load, file) => Some(&file.path),
            _ => None,
        })
    }

    /// `[ -f FILE ]`, given the words inside.
    pub(super) fn note_bracket_test(&mut self, words: &[Text]) {
        for (at, pair) in words.windows(2).enumerate() {
            // A substitution must be followed only once.
            let is_plain = pair[1].iter().all(|part| matches!(part, Part::Literal { .. } | Part::Variable { .. }));
            if is_plain && literal(&pair[0]).is_some_and(asks_for_a_file) {
                let is_negated = words[..at].last().and_then(literal) == Some("!");
                self.every_field(&pair[1]).iter().for_each(|path| self.note_presence(path, !is_negated));
            }
        }
    }

    /// `test -f FILE`
    pub(super) fn note_test_command(&mut self, arguments: &[Word]) {
        for (at, pair) in arguments.windows(2).enumerate().filter(|(_, pair)| asks_for_a_file(&pair[0].text)) {
            let is_negated = arguments[..at].last().is_some_and(|word| word.text == "!");
            self.note_presence(&pair[1], !is_negated);
        }
    }

    fn note_presence(&mut self, path: &Word, is_there: bool) {
        if let Some(file) = self.secret_key(path)
            && self.hold(file.len())
        {
            self.secrets.note_test(file, is_there);
        }
    }

    /// What it means for a program to put `content` in the place of a file.
    pub(super) fn access_to_overwrite(&self, path: &Word, content: &str) -> Access {
        let key = self.key(path);
        if self.secrets.may_replace(&key) {
            return Access::Write;
        }
        overwriting::access(Path::new(&key), content, self.setting.home)
    }

    /// Whether the file is a secret one that loses nothing to `content`.
    pub(super) fn spares_secret(&self, path: &Word, content: &str) -> bool {
        self.secret_key(path).is_some() && self.access_to_overwrite(path, content) == Access::Write
    }
}

fn asks_for_a_file(operator: &str) -> bool {
    matches!(operator, "-e" | "-f" | "-s" | "-r")
}

fn literal(word: &Text) -> Option<&str> {
    match &word[..] {
        [Part::Literal { text, .. }] => Some(text),
        _ => None,
    }
}

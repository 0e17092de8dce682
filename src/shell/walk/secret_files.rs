//! Tells a line that replaces a secret file from one that makes it, adds to it, or keeps a copy first.

use std::path::Path;

use super::state::Walker;
use crate::shell::syntax::{Part, Text};
use crate::shell::{Access, Call, Word, overwriting};
use crate::text::secret_files::is_secret;

impl Walker<'_> {
    /// Notes that the line has copied or moved a file.
    pub(super) fn note_care_for(&mut self, path: &Word) {
        let key = self.key(path);
        if is_secret(Path::new(&key), self.setting.home, false) && self.hold(key.len()) {
            self.secrets_cared_for.insert(key);
        }
    }

    /// After `[ -f .env ] && exit`, all that follows depends on the test.
    pub(super) fn note_early_exit(&mut self) {
        self.secrets_cared_for.extend(self.secrets_tested.iter().cloned());
    }

    fn note_test_for(&mut self, path: &Word) {
        let key = self.key(path);
        if is_secret(Path::new(&key), self.setting.home, false) && self.hold(key.len()) {
            self.secrets_tested.push(key);
        }
    }

    /// `[ -f FILE ]`
    pub(super) fn note_tested_files(&mut self, words: &[Text]) {
        for pair in words.windows(2) {
            let asks_for_a_file =
                matches!(&pair[0][..], [Part::Literal { text, .. }] if ["-e", "-f", "-s", "-r"].contains(&&**text));
            // A substitution must be followed only once.
            let is_plain = pair[1].iter().all(|part| matches!(part, Part::Literal { .. } | Part::Variable { .. }));
            if asks_for_a_file && is_plain {
                self.every_field(&pair[1]).iter().for_each(|path| self.note_test_for(path));
            }
        }
    }

    /// `test -f FILE`
    pub(super) fn note_file_test(&mut self, call: &Call) {
        if call.has_one_of("-e -f -s -r") {
            call.operand_words().for_each(|path| self.note_test_for(path));
        }
    }

    /// What it means for a program to put `content` in the place of a file.
    pub(super) fn access_to_overwrite(&self, path: &Word, content: &str) -> Access {
        let key = self.key(path);
        if self.secrets_cared_for.contains(&key) || self.secrets_tested.contains(&key) {
            return Access::Write;
        }
        overwriting::access(Path::new(&key), content, self.setting.home)
    }

    /// Whether the file is a secret one that loses nothing to `content`.
    pub(super) fn spares_secret(&self, path: &Word, content: &str) -> bool {
        is_secret(Path::new(&self.key(path)), self.setting.home, false)
            && self.access_to_overwrite(path, content) == Access::Write
    }
}

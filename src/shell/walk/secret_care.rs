//! The care that a line has taken of secret files, which decides whether it may replace one.

use std::collections::{HashMap, HashSet};

/// Each file is named by its absolute path.
#[derive(Default)]
pub(super) struct SecretCare {
    /// Those that it may replace: it kept a copy, is putting back an edited one, or has ended if they are there.
    pub replaceable: HashSet<String>,
    /// For each file that was written with the output of a command that read a secret one, that secret one.
    pub edited_copies: HashMap<String, String>,
    /// What the tests on the way to the present command say, if it runs.
    presences: Vec<Presence>,
}

struct Presence {
    file: String,
    is_there: bool,
}

impl SecretCare {
    /// Marks the tests so far, so that later ones can be reversed or forgotten.
    pub(super) fn tests_so_far(&self) -> usize {
        self.presences.len()
    }

    /// For what runs when those tests fail.
    pub(super) fn reverse_tests_since(&mut self, mark: usize) {
        self.presences.iter_mut().skip(mark).for_each(|presence| presence.is_there ^= true);
    }

    pub(super) fn forget_tests_since(&mut self, mark: usize) {
        self.presences.truncate(mark);
    }

    /// After `[ -f .env ] && exit`, all that follows runs only without the file.
    pub(super) fn note_early_exit(&mut self) {
        let there = self.presences.iter().filter(|presence| presence.is_there);
        self.replaceable.extend(there.map(|presence| presence.file.clone()));
    }

    pub(super) fn note_test(&mut self, file: String, is_there: bool) {
        self.presences.push(Presence { file, is_there });
    }

    pub(super) fn may_replace(&self, file: &str) -> bool {
        self.replaceable.contains(file) || self.presences.iter().any(|it| it.file == file && !it.is_there)
    }
}

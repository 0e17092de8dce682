//! Shell variables. After a branch or in a loop, one has several possible values.
//!
//! Changes go to an undo log, so a subshell or a branch costs what it changes, not what exists.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::shell::Word;

/// Past these, a value is unknown: doubling a variable must cost nothing.
const MAX_VALUES: usize = 64;
const MAX_VALUE_BYTES: usize = 16 * 1024;

/// The values that something may have. Never empty.
pub(super) type PossibleValues = Rc<[Word]>;

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, PossibleValues>,
    undo: Vec<(String, Option<PossibleValues>)>,
}

pub(super) struct UndoPoint(usize);

impl Variables {
    pub(super) fn get(&self, name: &str) -> Option<&PossibleValues> {
        self.values.get(name)
    }

    /// The first of a variable's possible values.
    pub(super) fn first(&self, name: &str) -> Word {
        self.get(name).map_or_else(Word::unknown, |values| values[0].clone())
    }

    pub(super) fn set(&mut self, name: &str, value: Word) {
        self.set_any(name, [value]);
    }

    pub(super) fn set_any(&mut self, name: &str, possible: impl IntoIterator<Item = Word>) {
        let mut values = Vec::new();
        for value in possible {
            let full = values.len() == MAX_VALUES;
            let value = if full || value.text.len() > MAX_VALUE_BYTES { value.transformed() } else { value };
            if !values.contains(&value) {
                values.push(value);
            }
            if full {
                break;
            }
        }
        if values.is_empty() {
            values.push(Word::default());
        }
        self.replace(name, Some(values.into()));
    }

    pub(super) fn replace(&mut self, name: &str, values: Option<PossibleValues>) {
        let old = match values {
            Some(values) => self.values.insert(name.to_owned(), values),
            None => self.values.remove(name),
        };
        self.undo.push((name.to_owned(), old));
    }

    pub(super) fn mark(&self) -> UndoPoint {
        UndoPoint(self.undo.len())
    }

    /// Undoes everything since `mark`, and returns what each changed variable had become.
    #[expect(clippy::needless_pass_by_value, reason = "a mark is valid once")]
    pub(super) fn roll_back(&mut self, mark: UndoPoint) -> HashMap<String, PossibleValues> {
        let mut reached = HashMap::new();
        for (name, old) in self.undo.split_off(mark.0).into_iter().rev() {
            let new = match old {
                Some(old) => self.values.insert(name.clone(), old),
                None => self.values.remove(&name),
            };
            if let Some(new) = new {
                reached.entry(name).or_insert(new);
            }
        }
        reached
    }

    /// Ends a branch: each variable keeps its old values and gains its new ones. Returns the names of those.
    pub(super) fn merge(&mut self, mark: UndoPoint) -> Vec<String> {
        let mut changed = Vec::new();
        for (name, new) in self.roll_back(mark) {
            let old = self.get(&name).cloned().unwrap_or_default();
            self.set_any(&name, old.iter().chain(new.iter()).cloned());
            changed.push(name);
        }
        changed
    }

    /// A variable that starts empty and is set in a branch is seldom used empty, so that value becomes unknown.
    pub(super) fn doubt_emptiness(&mut self, name: &str) {
        let Some(values) = self.get(name).filter(|values| values.len() > 1).cloned() else { return };
        self.set_any(
            name,
            values.iter().map(|value| if value.text.is_empty() { Word::unknown() } else { value.clone() }),
        );
    }

    /// Lets each variable that was set since `mark` be unknown too. The folder and the shell's own settings stay.
    pub(super) fn doubt_changes_since(&mut self, mark: &UndoPoint) {
        let names = self.undo[mark.0..].iter().map(|(name, _)| name.clone());
        let changed: BTreeSet<_> = names.filter(|name| name != "PWD" && !name.starts_with(' ')).collect();
        for name in changed {
            if let Some(values) = self.get(&name).cloned() {
                self.set_any(&name, values.iter().cloned().chain([Word::unknown()]));
            }
        }
    }

    pub(super) fn keep_only(&mut self, is_kept: impl Fn(&str) -> bool) {
        let others: Vec<_> = self.values.keys().filter(|name| !is_kept(name)).cloned().collect();
        for name in others {
            self.replace(&name, None);
        }
    }
}

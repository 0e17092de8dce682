//! Finds the built-in harnesses. Each is decoded when it is first asked for.

use std::path::PathBuf;

use once_cell::sync::OnceCell;
use serde_json::Value;

use super::model::{Harness, InstalledFile, Level};
use super::payload::Signature;
use crate::config::Scope;
use crate::env;
use crate::error::Result;

/// Each harness's id and its file as JSON.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

/// The id of each harness that borrows entries, the id of their owner, and the borrower's [`Signature`] as JSON.
const BORROWERS: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/borrowers.rs"));

impl Harness {
    pub(crate) fn find(id: &str) -> Option<&'static Self> {
        static DECODED: [OnceCell<Harness>; BUILT_IN.len()] = [const { OnceCell::new() }; BUILT_IN.len()];
        let at = BUILT_IN.iter().position(|(known, _)| *known == id)?;
        let (id, json) = BUILT_IN[at];
        Some(DECODED[at].get_or_init(|| Self::decode(id, json)))
    }

    fn decode(id: &'static str, json: &str) -> Self {
        Self { id, ..serde_json::from_str(json).expect("the tests load every harness") }
    }

    pub(crate) fn all() -> Vec<&'static Self> {
        BUILT_IN.iter().filter_map(|(id, _)| Self::find(id)).collect()
    }

    /// The harness that really sent a payload through one of this one's entries.
    pub(crate) fn sender_of(&'static self, payload: &Value) -> &'static Self {
        let borrowers = BORROWERS.iter().filter(|(_, lender, _)| *lender == self.id);
        let mut signed = borrowers.filter(|(_, _, signature)| {
            serde_json::from_str::<Signature>(signature).expect("the tests load every harness").is_on(payload)
        });
        signed.find_map(|(id, ..)| Self::find(id)).unwrap_or(self)
    }

    /// The harness whose entries it runs beside its own.
    pub(crate) fn lender(&self) -> Option<&'static Self> {
        Self::find(&self.borrows.as_ref()?.from)
    }

    /// The variables by which any harness tells a command its session.
    pub(crate) fn all_session_variables() -> impl Iterator<Item = &'static str> {
        Self::all().into_iter().flat_map(|harness| &harness.session_variables).map(String::as_str)
    }

    /// Those whose program is on `PATH`.
    pub(crate) fn present() -> Vec<&'static Self> {
        Self::all().into_iter().filter(|harness| harness.is_present()).collect()
    }

    fn is_present(&self) -> bool {
        let others = self.other_programs.iter().map(String::as_str);
        others.chain([self.id]).any(|program| env::find_program(program).is_some())
    }

    /// Whether we can let its agent run our commands unasked.
    pub(crate) fn pre_authorises(&self) -> bool {
        self.support.get("pre-authorisation").is_some_and(|support| support.level != Level::Unsupported)
    }

    /// Its settings file in a scope that is one person's, if it has one.
    pub(crate) fn personal_file(&self, scope: Scope) -> Option<&InstalledFile> {
        self.install.iter().find(|file| file.personal && file.scope == Some(scope))
    }

    /// The folders that it keeps in a checkout. In one that it shares, only its files are its own.
    pub(crate) fn own_places(&self) -> impl Iterator<Item = &str> {
        self.hook_files.iter().map(|file| {
            let top = file.split('/').next().filter(|top| self.shared_folder.as_deref() != Some(top));
            top.unwrap_or(file)
        })
    }

    /// Its own folder, such as `~/.claude`.
    pub(crate) fn home_dir(&self) -> Result<PathBuf> {
        let named = self.home.variables.iter().find_map(|(name, below)| Some(env::path(name)?.join(below)));
        Ok(match named {
            Some(dir) => env::current_dir()?.join(dir),
            None => env::home()?.join(&self.home.default),
        })
    }
}

impl PartialEq for Harness {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

//! The status of every registered repository, as the page is sent it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::records::OfficeFolder;
use crate::config::Layers;
use crate::env;
use crate::error::Result;
use crate::git::Repo;
use crate::installation::Installation;
use crate::project::Project;
use crate::status::{CheckoutCache, Repository, StatusView, command_in};
use crate::store::now;

/// Several pages share one snapshot.
const FRESH_FOR: Duration = Duration::from_millis(400);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    #[serde(flatten)]
    view: StatusView,
    turned_off: Vec<TurnedOff>,
}

/// A repository that this server has shown, and that no longer wants the Office.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TurnedOff {
    id: String,
    path: String,
    /// It is off in the person's local config, which they must edit before the command works.
    is_own_choice: bool,
    command: String,
}

impl TurnedOff {
    fn at(root: &Path) -> Self {
        let layers = Layers::read(Some(&root.join(env::FOLDER)));
        let is_own_choice = layers.is_ok_and(|layers| layers.own_office_choice().is_some());
        let flag = if is_own_choice { "" } else { " --office on" };
        let command = command_in(root, &format!("agent-ops update{flag} && agent-ops office"));
        let Repository { id, path, .. } = Repository::at(root);
        Self { id, path, is_own_choice, command }
    }
}

/// `None` for a repository that is gone, or has no installation.
pub(super) fn project_at(root: &Path) -> Result<Option<Project>> {
    if Repo::at(root).is_none() {
        return Ok(None);
    }
    Ok(Installation::find(root)?.and_then(|found| found.project()))
}

pub(super) fn wants_office(project: &Project) -> bool {
    project.config.features.office.enabled
}

pub(super) struct SnapshotFeed {
    checkouts: CheckoutCache,
    /// The repositories that it has shown. One that turns the Office off soon loses its registration.
    shown: BTreeSet<PathBuf>,
    made_at: Option<Instant>,
    json: Arc<str>,
}

impl SnapshotFeed {
    pub(super) fn new() -> Self {
        Self { checkouts: CheckoutCache::rationed(), shown: BTreeSet::new(), made_at: None, json: Arc::default() }
    }

    pub(super) fn latest(&mut self, folder: &OfficeFolder) -> Arc<str> {
        if self.made_at.is_none_or(|made_at| made_at.elapsed() >= FRESH_FOR) {
            let view = self.view(folder);
            let snapshot = Snapshot { turned_off: self.turned_off(&view), view };
            self.json = serde_json::to_string(&snapshot).unwrap_or_default().into();
            self.made_at = Some(Instant::now());
        }
        Arc::clone(&self.json)
    }

    fn view(&mut self, folder: &OfficeFolder) -> StatusView {
        let mut view = StatusView::at(now());
        for registration in folder.registrations() {
            let root = registration.root();
            self.shown.insert(root.to_owned());
            let Some(project) = project_at(root).map(|found| found.filter(wants_office)).transpose() else { continue };
            if let Err(fault) = project.and_then(|project| view.add(&project, &mut self.checkouts)) {
                view.repositories.push(Repository { problem: Some(fault.to_string()), ..Repository::at(root) });
            }
        }
        view.tell_repositories_apart();
        self.checkouts.forget_unwanted();
        view
    }

    fn turned_off(&self, view: &StatusView) -> Vec<TurnedOff> {
        let missing =
            self.shown.iter().filter(|root| view.repositories.iter().all(|each| Path::new(&each.path) != *root));
        let off = missing.filter(|root| matches!(project_at(root), Ok(Some(project)) if !wants_office(&project)));
        off.map(|root| TurnedOff::at(root)).collect()
    }
}

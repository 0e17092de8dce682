//! Lists every file that we could manage, each with what our part of it should be.

use std::path::Path;

use serde_json::{Value, json};

use super::block::{Comments, MarkedBlock};
use super::managed::{Audience, Content, ManagedFile};
use super::needs::{Needs, Unsandboxed};
use super::records::PersonalRecord;
use super::site::{HarnessFile, Site};
use super::{instructions, settings, whole_file, writable_root};
use crate::config::{self, Config, Layers, Scope};
use crate::env::FOLDER;
use crate::error::Result;
use crate::git::Repo;
use crate::harness::hooks::{ABSENT_HINT, hooks};
use crate::harness::{Harness, InstalledFile};
use crate::text::json;
use crate::{project, templates};

/// The installation as it should be.
pub(super) struct Wanted<'a> {
    pub site: &'a Site,
    pub harnesses: &'a [&'static Harness],
    pub config: &'a Config,
    pub needs: Needs,
    /// Whether hooks go only in personal settings, where a harness has those.
    pub personal_hooks: bool,
}

#[derive(Default)]
struct FileList {
    files: Vec<ManagedFile>,
    /// The personal files in the checkout, which git must not see.
    excluded: Vec<String>,
}

impl Wanted<'_> {
    /// `others` are this person's other installations, which share some files with this one.
    pub(super) fn files(&self, others: &[PersonalRecord]) -> Result<Vec<ManagedFile>> {
        let mut list = FileList::default();
        list.excluded.push(format!("{FOLDER}/{}", config::LOCAL_FILE));
        for harness in Harness::all() {
            for file in self.site.files(harness)? {
                self.add_harness_file(&mut list, harness, file, others)?;
            }
            self.add_sandbox_file(&mut list, harness)?;
            list.files.push(self.rule_text(harness)?);
            self.add_goal_file(&mut list, harness)?;
        }
        let FileList { mut files, excluded } = list;
        let taught = if self.config.teaches() { self.harnesses } else { &[] };
        files.extend(instructions::files(self.site, taught)?);
        files.push(self.config_schema());
        files.extend(self.site.repo.as_ref().map(|repo| self.git_exclude(repo, &excluded)));
        Ok(files)
    }

    fn includes(&self, harness: &'static Harness) -> bool {
        self.harnesses.contains(&harness)
    }

    fn add_harness_file(
        &self,
        list: &mut FileList,
        harness: &'static Harness,
        HarnessFile { definition, name, path }: HarnessFile,
        others: &[PersonalRecord],
    ) -> Result<()> {
        let needs = self.needs_served_by(harness, definition, others);
        if definition.personal && definition.scope == Some(Scope::Project) && needs.is_some() {
            list.excluded.push(name.clone());
        }
        let hooks_for = if definition.personal { Audience::Person } else { Audience::Team };
        let context = needs.map(|needs| self.template_context(harness, needs, hooks_for));
        let audience = if definition.serves_all_sites() { Audience::Person } else { hooks_for };
        list.files.push(ManagedFile { name, path, audience, content: render(definition, context.as_ref())? });
        Ok(())
    }

    /// What all the installations that use a file need of it; `None` if none uses it.
    fn needs_served_by(
        &self,
        harness: &'static Harness,
        file: &InstalledFile,
        others: &[PersonalRecord],
    ) -> Option<Needs> {
        let is_committed = !file.personal && file.scope == Some(Scope::Project);
        if self.personal_hooks && is_committed && harness.personal_file(Scope::Project).is_some() {
            return None;
        }
        let own = self.includes(harness).then_some(self.needs);
        let sharers = others.iter().filter(|other| file.serves_all_sites() && other.includes(harness));
        sharers.map(|other| other.needs).chain(own).reduce(Needs::union)
    }

    /// Where a harness's sandbox learns of a worktree folder outside the repository, if no template tells it.
    fn add_sandbox_file(&self, list: &mut FileList, harness: &'static Harness) -> Result<()> {
        let Some(checkout) = self.site.checkout().filter(|_| writable_root::reads_file(harness)) else { return Ok(()) };
        let mut block = None;
        if let Some(root) = writable_root::outside_root(self.site, self.config)
            && self.includes(harness)
            && writable_root::file_can_take_block(checkout)?
        {
            block = Some(writable_root::block(harness, &root)?);
            list.excluded.push(writable_root::FILE.into());
        }
        list.files.push(ManagedFile {
            name: writable_root::FILE.into(),
            path: checkout.join(writable_root::FILE),
            audience: Audience::Person,
            content: Content::Block(Comments::Hash, block),
        });
        Ok(())
    }

    fn add_goal_file(&self, list: &mut FileList, harness: &'static Harness) -> Result<()> {
        let Some(name) = &harness.goal_file else { return Ok(()) };
        let Some(checkout) = self.site.checkout() else { return Ok(()) };
        let path = checkout.join(name);
        let wanted = self.includes(harness) && self.config.loops();
        // A goal that the user wrote outlives the profile.
        if wanted || (self.includes(harness) && path.exists()) {
            list.excluded.push(name.clone());
        }
        let content = Content::Seed { text: templates::render("loop-goal.md", &json!({}))?, wanted };
        list.files.push(ManagedFile { name: name.clone(), path, audience: Audience::Person, content });
        Ok(())
    }

    fn rule_text(&self, harness: &'static Harness) -> Result<ManagedFile> {
        let mut text = None;
        if self.includes(harness) && self.config.teaches() {
            text = Some(templates::render("rules.md", &self.template_context(harness, self.needs, Audience::Team))?);
        }
        Ok(self.in_our_folder(&harness.instructions.text, text))
    }

    fn config_schema(&self) -> ManagedFile {
        let is_named = !self.harnesses.is_empty() && self.config.schema.as_deref() == Some(config::SCHEMA_FILE);
        self.in_our_folder(config::SCHEMA_FILE, is_named.then(|| include_str!("../../schemas/config.json").to_owned()))
    }

    fn in_our_folder(&self, name: &str, text: Option<String>) -> ManagedFile {
        ManagedFile {
            name: format!("{FOLDER}/{name}"),
            path: self.site.dir.join(name),
            audience: Audience::Team,
            content: Content::Whole(text),
        }
    }

    fn git_exclude(&self, repo: &Repo, excluded: &[String]) -> ManagedFile {
        let patterns: Vec<_> = excluded.iter().map(|name| format!("/{name}")).collect();
        let block = MarkedBlock { id: "personal-files".into(), body: patterns.join("\n") };
        ManagedFile {
            name: "info/exclude".into(),
            path: repo.common_dir.join("info/exclude"),
            audience: Audience::Person,
            content: Content::Block(Comments::Hash, (!self.harnesses.is_empty()).then_some(block)),
        }
    }

    fn template_context(&self, harness: &'static Harness, needs: Needs, audience: Audience) -> Value {
        let unsandboxed = needs.unsandboxed();
        let by_command: Vec<_> = unsandboxed.iter().map(|each| json!([each.command, each.next])).collect();
        let spelled_out: Vec<_> = unsandboxed.into_iter().flat_map(Unsandboxed::spelled_out).collect();
        let worktree_root = writable_root::outside_root(self.site, self.config);
        let state = self.site.repo.as_ref().map(project::state_dir);
        json!({
            "harness": {"id": harness.id, "name": harness.name},
            "guards": self.config.guards(),
            "keeps_history": self.config.keeps_history(),
            "runs": self.config.runs() && harness.worker_settings().is_some(),
            "assays": self.site.checkout().is_some_and(crate::assay::criteria::exist),
            "reviews": !self.config.reviewers().is_empty(),
            "gates": self.config.gates(),
            "isolates": self.config.isolates(),
            "landing": self.config.worktree.landing,
            "hooks": hooks(harness, &self.config_for(audience)),
            "absent_hint": ABSENT_HINT,
            "allowed": needs.allowed(),
            "denied": needs.denied(),
            "unsandboxed": spelled_out,
            "unsandboxed_by_command": by_command,
            "worktree_root": worktree_root.as_deref().map(Path::to_string_lossy),
            "lint_staged": needs.lint_staged,
            "state": state.as_deref().map(Path::to_string_lossy),
        })
    }

    /// The hooks in a person's file also serve their own choice of the Office.
    fn config_for(&self, audience: Audience) -> Config {
        let mut config = self.config.clone();
        if audience == Audience::Person {
            let own_choice = Layers::read(Some(&self.site.dir)).ok().and_then(|layers| layers.own_office_choice());
            config.features.office.enabled |= own_choice == Some(true);
        }
        config
    }
}

/// Our part of a harness's file. Without a context it is empty.
fn render(file: &InstalledFile, context: Option<&Value>) -> Result<Content> {
    let is_json = Path::new(&file.path).extension().is_some_and(|kind| kind == "json");
    match context {
        Some(context) if is_json => render_entries(file, context),
        Some(context) => render_whole(&file.templates, context),
        None if is_json => Ok(Content::Entries(Vec::new(), None)),
        None => Ok(Content::Whole(None)),
    }
}

fn render_entries(file: &InstalledFile, context: &Value) -> Result<Content> {
    let mut entries = Vec::new();
    for name in &file.templates {
        let text = templates::render(name, context)?;
        let fragment = json::parse(&text).map_err(|fault| templates::broken(name, fault))?;
        entries.extend(settings::entries(&fragment));
    }
    Ok(Content::Entries(entries, file.version))
}

fn render_whole(names: &[String], context: &Value) -> Result<Content> {
    let text = names.iter().map(|name| templates::render(name, context)).collect::<Result<String>>()?;
    Ok(Content::Whole((!text.trim().is_empty()).then(|| whole_file::sealed(text))))
}

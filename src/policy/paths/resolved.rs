//! The path of one effect, and the classes that it belongs to.
//!
//! Each answer that needs the disk or git is worked out when a rule first asks, and only once.

use std::path::{Path, PathBuf};

use once_cell::unsync::OnceCell;

use super::git_files::{FileReach, GitContents};
use super::names;
use super::scene::{LastLink, Scene};
use crate::fs::path;
use crate::policy::rule::{Class, Extent};
use crate::shell::{self, Access, Effect, FileTarget, Word};
use crate::text::{secret_files, wildcard};
use crate::{env, project};

/// A path, split into the real folder that is known and the pattern beneath it.
pub(in crate::policy) struct ResolvedPath<'a> {
    scene: &'a Scene,
    /// As `base`, with symlinks unresolved.
    written: PathBuf,
    base: PathBuf,
    /// Empty for a plain path.
    pattern: String,
    recursive: bool,
    remote: bool,
    extent: OnceCell<Extent>,
    region: OnceCell<Region>,
    checkout: OnceCell<PathBuf>,
    contents: OnceCell<GitContents>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    /// In the session's repository; git knows more.
    Inside,
    Is(Class),
}

impl Scene {
    /// Resolves a path on the machine where `effect` happens.
    pub(in crate::policy) fn resolve(&self, access: Access, target: &FileTarget, effect: &Effect) -> ResolvedPath<'_> {
        let remote = effect.remote;
        let text = target.path.text.as_str();
        // Brackets in names such as `app/[id]` look like a pattern.
        let is_literal = !target.path.leaves_open(text) || (!remote && !text.contains('*') && Path::new(text).exists());
        let (written, pattern) = if is_literal { (text.into(), String::new()) } else { split_pattern(&target.path) };

        let names_an_entry = is_literal && !text.ends_with('/') && !text.ends_with("/.");
        let last_link = match access {
            Access::Delete | Access::Move if names_an_entry => LastLink::Itself,
            _ => LastLink::Followed,
        };
        let is_on_disk = !remote && written.is_absolute();
        ResolvedPath {
            scene: self,
            base: if is_on_disk { self.on_disk(&written, access, last_link) } else { path::normalise(&written) },
            written: path::normalise(&written),
            pattern,
            recursive: target.recursive,
            remote,
            extent: OnceCell::new(),
            region: OnceCell::new(),
            checkout: OnceCell::new(),
            contents: OnceCell::new(),
        }
    }
}

/// The folder that is known, and the rest of the word.
fn split_pattern(word: &Word) -> (PathBuf, String) {
    let written = Path::new(&word.text);
    let tidy = if written.is_absolute() { path::normalise(written) } else { written.to_owned() };
    let folder: PathBuf = tidy.iter().take_while(|name| !word.leaves_open(&name.to_string_lossy())).collect();
    let pattern = path::shown(&tidy, &folder);
    (folder, pattern)
}

impl ResolvedPath<'_> {
    pub(in crate::policy) fn base(&self) -> &Path {
        &self.base
    }

    pub(in crate::policy) fn extent(&self) -> Extent {
        *self.extent.get_or_init(|| {
            if self.pattern.contains("**") || (self.recursive && !self.is_one_file()) {
                Extent::Tree
            } else if wildcard::is_pattern(&self.pattern) {
                Extent::Many
            } else {
                Extent::One
            }
        })
    }

    fn is_one_file(&self) -> bool {
        !self.remote && self.pattern.is_empty() && self.base.symlink_metadata().is_ok_and(|found| !found.is_dir())
    }

    /// The innermost checkout of the session's repository that holds the path.
    pub(in crate::policy) fn checkout(&self) -> &Path {
        self.checkout.get_or_init(|| self.scene.checkout_of(&self.base))
    }

    pub(in crate::policy) fn is(&self, class: Class) -> bool {
        match class {
            Class::Secret => {
                self.spellings().any(|path| secret_files::is_secret(&path, &self.scene.home, self.recursive))
            }
            Class::OthersChanges => {
                let is_one_file =
                    !self.remote && self.pattern.is_empty() && self.base.is_absolute() && !self.written.is_symlink();
                !(is_one_file && self.scene.holds_only_own_edits.as_ref().is_some_and(|test| test(&self.base)))
            }
            Class::UnsavedSecret => self.is(Class::Secret) && self.is_only_copy(),
            Class::History => self.reaches_history(),
            Class::OwnConfig if self.is_our_binary() => true,
            Class::OwnState if self.is_state_of_a_bare_repository() => true,
            // Rescued files keep their names, which may look like build output or like our own folder.
            Class::OwnState | Class::OwnConfig if self.is_kept_for_a_repository() => class == Class::OwnState,
            Class::OwnState | Class::OwnConfig => {
                let is_named_so = self.spellings().any(|path| names::own_class(&path) == Some(class));
                is_named_so && !self.remote && !self.is(Class::Temporary)
            }
            Class::Uncommitted | Class::Modified | Class::Tracked | Class::Ignored if self.is_inside() => {
                self.contents.get_or_init(|| self.scene.git_files.contents(&self.reach())).has(class)
            }
            Class::GitDir if self.is_inside() => self.names_git_dir() && !self.is_in_ignored_folder(),
            _ => self.region() == Region::Is(class),
        }
    }

    /// Whether the path, or a folder above it, matches an absolute glob.
    pub(in crate::policy) fn is_within(&self, glob: &str) -> bool {
        self.spellings().any(|path| wildcard::covers(glob, &path.to_string_lossy()))
    }

    /// A test of names alone, for a glob as a rule has it: one file must have its first name somewhere in its path.
    pub(in crate::policy) fn may_touch(&self, glob: &str) -> bool {
        let Some(first) = glob.split('/').find(|name| !matches!(*name, "" | "." | "~")) else { return true };
        let is_one_file = self.pattern.is_empty() && !self.recursive;
        !is_one_file
            || wildcard::is_pattern(first)
            || [&self.base, &self.written].iter().any(|path| path.to_string_lossy().contains(first))
    }

    /// A quick test, true whenever the effect [touches](Self::touches) `glob` below `dir`.
    pub(in crate::policy) fn is_near(&self, dir: &Path, glob: &str) -> bool {
        let first = glob.split('/').next().unwrap_or_default();
        [&self.base, &self.written].into_iter().any(|path| match path.strip_prefix(dir) {
            Ok(rest) => rest.iter().next().is_none_or(|name| wildcard::matches(first, &name.to_string_lossy())),
            Err(_) => dir.starts_with(path),
        })
    }

    /// Whether the effect reaches something that an absolute glob matches.
    pub(in crate::policy) fn touches(&self, glob: &str) -> bool {
        if self.is_within(glob) {
            return true;
        }
        if self.extent() == Extent::One {
            return false;
        }
        let fixed: PathBuf =
            Path::new(glob).iter().take_while(|name| !wildcard::is_pattern(&name.to_string_lossy())).collect();
        self.covers_folder(&fixed) || self.holds_file_matching(glob, &fixed)
    }

    /// That a glob could match somewhere in the checkout says nothing; git knows whether it does.
    fn covers_folder(&self, folder: &Path) -> bool {
        !self.checkout().starts_with(folder)
            && wildcard::covers(&self.base.join(&self.pattern).to_string_lossy(), &folder.to_string_lossy())
    }

    /// `fixed` is the part of `glob` before its first wildcard.
    fn holds_file_matching(&self, glob: &str, fixed: &Path) -> bool {
        wildcard::is_pattern(glob)
            && (fixed.starts_with(self.checkout()) || glob.contains("**"))
            && self.is_inside()
            && self.scene.git_files.any_matches(&self.reach(), glob)
    }

    fn reach(&self) -> FileReach<'_> {
        FileReach {
            checkout: self.checkout(),
            base: &self.base,
            pattern: &self.pattern,
            is_tree: self.extent() == Extent::Tree,
            is_whole: self.is_whole(),
        }
    }

    /// The whole path with its symlinks resolved and, where that differs, as it was written.
    fn spellings(&self) -> impl Iterator<Item = PathBuf> {
        let written = (self.written != self.base).then_some(&self.written);
        let bases = std::iter::once(&self.base).chain(written);
        bases.map(|base| if self.pattern.is_empty() { base.clone() } else { base.join(&self.pattern) })
    }

    /// Whether it is a file with content that is neither in git, nor scratch work, nor the calling session's own.
    fn is_only_copy(&self) -> bool {
        let has_content = self.base.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if self.remote || !has_content || self.is(Class::Temporary) {
            return false;
        }
        let is_in_git = self.is(Class::Tracked) && !self.is(Class::Modified);
        !is_in_git && !self.scene.is_made_by_session.as_ref().is_some_and(|test| test(&self.base))
    }

    /// Without the binary, every hook does nothing.
    fn is_our_binary(&self) -> bool {
        self.base.ends_with("agent-ops") && std::env::current_exe().is_ok_and(|own| own == self.base)
    }

    /// A bare repository keeps the state in its git directory.
    fn is_state_of_a_bare_repository(&self) -> bool {
        let Some(repo) = &self.scene.repo else { return false };
        !self.remote && repo.main.is_none() && self.base.starts_with(project::state_dir(repo))
    }

    fn is_kept_for_a_repository(&self) -> bool {
        !self.remote
            && self.base.iter().any(|name| name == names::REPOSITORIES)
            && env::user_dir().is_ok_and(|own| self.base.starts_with(path::real(&own.join(names::REPOSITORIES))))
    }

    fn reaches_history(&self) -> bool {
        // Nearly every read is settled by the names alone.
        let is_near =
            self.base.iter().any(|name| name == env::FOLDER || name == "history") || self.pattern.starts_with('.');
        if !is_near || self.remote {
            return false;
        }
        let history = path::real(&env::history_dir_in(&self.scene.home));
        let Ok(rest) = history.strip_prefix(&self.base) else { return self.base.starts_with(&history) };
        let depth = rest.iter().count();
        let leading: Vec<&str> = self.pattern.split('/').take(depth).collect();
        let goes_deep = self.recursive || self.pattern.contains("**") || self.pattern.split('/').count() > depth;
        goes_deep && wildcard::covers(&leading.join("/"), &rest.to_string_lossy())
    }

    /// Whether it stands for all that `base` holds.
    pub(in crate::policy) fn is_whole(&self) -> bool {
        self.pattern.split('/').all(|name| matches!(name, "" | "*" | "**" | "*.*"))
    }

    fn names_git_dir(&self) -> bool {
        self.base.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || self.pattern.split('/').any(|name| name.starts_with('.') && wildcard::matches(name, ".git"))
    }

    /// A repository that lies in build output, or in a folder of throwaway clones, is not the user's work.
    fn is_in_ignored_folder(&self) -> bool {
        let Ok(inside) = self.base.strip_prefix(self.checkout()) else { return false };
        inside.iter().take_while(|name| *name != ".git").any(names::is_throwaway)
    }

    fn is_inside(&self) -> bool {
        self.region() == Region::Inside
    }

    fn region(&self) -> Region {
        *self.region.get_or_init(|| self.find_region())
    }

    fn find_region(&self) -> Region {
        let home = if self.remote { self.scene.home.clone() } else { self.scene.real_dir(&self.scene.home) };
        if !self.base.is_absolute() {
            Region::Is(Class::Unknown)
        } else if names::is_device(&self.base.join(&self.pattern)) {
            Region::Is(Class::Device)
        } else if self.base.parent().is_none() && self.pattern.is_empty() {
            Region::Is(Class::System)
        } else if self.takes_in(&home) {
            Region::Is(Class::Home)
        } else if !self.remote && self.scene.tops().any(|top| self.takes_in(top)) {
            Region::Is(Class::Repository)
        } else if !self.remote && self.scene.tops().any(|top| self.base.starts_with(top)) {
            self.region_in_repository()
        } else {
            Region::Is(self.class_outside_repository(&home))
        }
    }

    /// Whether the path is `dir`, or something that holds it.
    fn takes_in(&self, dir: &Path) -> bool {
        let Ok(rest) = dir.strip_prefix(&self.base) else { return false };
        shell::is_known(&self.pattern) && (self.is_whole() || wildcard::covers(&self.pattern, &rest.to_string_lossy()))
    }

    fn region_in_repository(&self) -> Region {
        if self.is_whole() && self.base == self.checkout() {
            Region::Is(Class::Repository)
        } else if shell::is_known(&self.pattern) || self.is_in_throwaway_folder() {
            Region::Inside
        } else {
            Region::Is(Class::Unknown)
        }
    }

    pub(in crate::policy) fn is_in_throwaway_folder(&self) -> bool {
        self.base.strip_prefix(self.checkout()).is_ok_and(|inside| inside.iter().any(names::is_throwaway))
    }

    fn class_outside_repository(&self, home: &Path) -> Class {
        let base = self.base.as_path();
        let below_home = base.strip_prefix(home).unwrap_or(base).join(&self.pattern);
        if let Some(dir) = self.temporary_dir(home) {
            if base == dir && self.is_whole() { Class::Outside } else { Class::Temporary }
        } else if !base.starts_with(home) && names::is_system(base, &self.pattern) {
            Class::System
        } else if below_home.iter().any(names::is_throwaway) {
            Class::Temporary
        } else if self.names_git_dir() {
            Class::GitDir
        } else if shell::is_known(&self.pattern) {
            Class::Outside
        } else {
            Class::Unknown
        }
    }

    /// The temporary folder that holds the path. A home that lies in one is not temporary for that.
    fn temporary_dir(&self, home: &Path) -> Option<&Path> {
        let dir = self.scene.temporary_dirs.iter().find(|dir| self.base.starts_with(dir))?;
        (!self.base.starts_with(home) || dir.starts_with(home)).then_some(dir)
    }
}

//! Says what kind of path an effect is about.
//!
//! Names and the shape of the path answer most questions. Git is asked only about a path in a
//! checkout that a rule has already matched in every other way.

mod names;
mod work;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use once_cell::unsync::OnceCell;

pub(super) use self::names::is_throwaway;
use self::work::{Holdings, Listings};
use super::rule::{Class, Extent};
use crate::env;
use crate::fs::path;
use crate::git::Repo;
use crate::shell::{self, Access, Spellings, Target};
use crate::text::{secret_files, wildcard};

/// The surroundings in which a call is judged.
pub(crate) struct Scene {
    pub home: PathBuf,
    /// Where the call starts.
    pub dir: PathBuf,
    repo: Option<Repo>,

    temporary: Vec<PathBuf>,
    real_dirs: RefCell<HashMap<PathBuf, PathBuf>>,
    spellings: Spellings,
    listings: Listings,
}

impl Scene {
    /// `repo` is the session's checkout, which `dir` need not be in.
    pub(crate) fn new(dir: &Path, home: &Path, repo: Option<Repo>) -> Self {
        let standard = [
            "/tmp",
            "/var/tmp",
            "/dev/shm",
            "/private/tmp",
            "/private/var/tmp",
            "/var/folders",
            "/private/var/folders",
        ];
        let tops = repo.iter().flat_map(|repo| [repo.checkout.as_path(), repo.root()]);
        let spellings = Spellings::new(tops.chain([home]).map(Path::to_owned).collect());
        Self {
            spellings,
            home: home.to_owned(),
            dir: dir.to_owned(),
            repo,

            temporary: standard
                .into_iter()
                .map(PathBuf::from)
                .chain(env::path("TMPDIR").filter(|dir| dir.parent().is_some()))
                .collect(),
            real_dirs: RefCell::default(),
            listings: Listings::default(),
        }
    }

    /// The top of the session's checkout, or else the call's directory.
    pub(super) fn root(&self) -> &Path {
        self.repo.as_ref().map_or(&self.dir, |repo| &repo.checkout)
    }

    fn real_dir(&self, dir: &Path) -> PathBuf {
        self.real_dirs.borrow_mut().entry(dir.to_owned()).or_insert_with(|| path::real(dir)).clone()
    }

    /// Deleting or moving a symlink leaves its target alone.
    fn real(&self, written: &Path, follows: bool) -> PathBuf {
        let (Some(parent), Some(name)) = (written.parent(), written.file_name()) else { return self.real_dir(written) };
        let inside = self.real_dir(parent).join(name);
        if follows && inside.is_symlink() { path::real(&inside) } else { inside }
    }

    pub(super) fn place(&self, access: Access, target: &Target, remote: bool) -> Place<'_> {
        let text = target.path.text.as_str();
        let is_open = |name: &str| target.path.leaves_open(name);
        // Brackets in names such as `app/[id]` look like a pattern.
        let literal = !is_open(text) || (!remote && !text.contains('*') && Path::new(text).exists());
        let (written, pattern) = if literal {
            (PathBuf::from(text), String::new())
        } else {
            let tidy = if text.starts_with('/') { path::normalise(Path::new(text)) } else { text.into() };
            let base: PathBuf = tidy.iter().take_while(|name| !is_open(&name.to_string_lossy())).collect();
            let pattern = path::shown(&tidy, &base);
            (base, pattern)
        };
        let follows =
            !matches!(access, Access::Delete | Access::Move) || !literal || text.ends_with('/') || text.ends_with("/.");
        let base = if remote || !written.is_absolute() {
            path::normalise(&written)
        } else {
            self.spellings.stored(&self.real(&written, follows), access)
        };
        Place {
            scene: self,
            written: path::normalise(&written),
            base,
            pattern,
            recursive: target.recursive,
            remote,
            lazy: Lazy::default(),
        }
    }
}

/// A path, split into the real folder that is known and the pattern beneath it.
pub(super) struct Place<'a> {
    scene: &'a Scene,
    /// As `base`, with symlinks unresolved.
    written: PathBuf,
    base: PathBuf,
    /// Empty for a plain path.
    pattern: String,
    recursive: bool,
    remote: bool,
    lazy: Lazy,
}

#[derive(Default)]
struct Lazy {
    extent: OnceCell<Extent>,
    region: OnceCell<Region>,
    checkout: OnceCell<PathBuf>,
    holdings: OnceCell<Holdings>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    /// In the session's repository; git knows more.
    Inside,
    Is(Class),
}

impl Place<'_> {
    pub(super) fn base(&self) -> &Path {
        &self.base
    }

    pub(super) fn extent(&self) -> Extent {
        *self.lazy.extent.get_or_init(|| {
            let is_file = || {
                !self.remote
                    && self.pattern.is_empty()
                    && self.base.symlink_metadata().is_ok_and(|found| !found.is_dir())
            };
            if self.pattern.contains("**") || (self.recursive && !is_file()) {
                Extent::Tree
            } else if wildcard::is_pattern(&self.pattern) {
                Extent::Many
            } else {
                Extent::One
            }
        })
    }

    /// The innermost checkout of the session's repository that holds the path.
    pub(super) fn checkout(&self) -> &Path {
        self.lazy.checkout.get_or_init(|| {
            let repo = self.scene.repo.as_ref();
            let within = self.base.ancestors().take_while(|dir| repo.is_some_and(|repo| dir.starts_with(repo.root())));
            let own =
                within.filter_map(Repo::at).find(|found| repo.is_some_and(|repo| repo.common_dir == found.common_dir));
            own.map_or_else(|| self.scene.root().to_owned(), |found| found.checkout)
        })
    }

    pub(super) fn is(&self, class: Class) -> bool {
        match class {
            Class::Secret => {
                self.spellings().any(|path| secret_files::is_secret(&path, &self.scene.home, self.recursive))
            }
            // Without the binary, every hook does nothing.
            Class::OwnConfig
                if self.base.ends_with("agent-ops") && std::env::current_exe().is_ok_and(|own| own == self.base) =>
            {
                true
            }
            // A bare repository keeps the state in its git directory.
            Class::OwnState
                if !self.remote
                    && self
                        .scene
                        .repo
                        .iter()
                        .any(|repo| repo.main.is_none() && self.base.starts_with(crate::project::state_dir(repo))) =>
            {
                true
            }
            // Rescued files keep their names, which may look like build output or like our own folder.
            Class::OwnState | Class::OwnConfig if self.is_kept_for_a_repository() => class == Class::OwnState,
            Class::OwnState | Class::OwnConfig => {
                let own = |path: PathBuf| names::own_class(&path) == Some(class);
                self.spellings().any(own) && !self.remote && !self.is(Class::Temporary)
            }
            Class::Uncommitted | Class::Modified | Class::Tracked | Class::Ignored
                if self.region() == Region::Inside =>
            {
                self.holdings().has(class)
            }
            Class::GitDir if self.region() == Region::Inside => self.names_git_dir() && !self.is_in_ignored_folder(),
            _ => self.region() == Region::Is(class),
        }
    }

    /// Whether the path, or a folder above it, matches an absolute glob.
    pub(super) fn is_within(&self, glob: &str) -> bool {
        self.spellings().any(|path| wildcard::covers(glob, &path.to_string_lossy()))
    }

    /// A quick test, true whenever the effect [touches](Self::touches) `glob` below `dir`.
    pub(super) fn is_near(&self, dir: &Path, glob: &str) -> bool {
        let first = glob.split('/').next().unwrap_or_default();
        [&self.base, &self.written].into_iter().any(|path| match path.strip_prefix(dir) {
            Ok(rest) => rest.iter().next().is_none_or(|name| wildcard::matches(first, &name.to_string_lossy())),
            Err(_) => dir.starts_with(path),
        })
    }

    /// Whether the effect reaches something that an absolute glob matches.
    pub(super) fn touches(&self, glob: &str) -> bool {
        let fixed: PathBuf =
            Path::new(glob).iter().take_while(|name| !wildcard::is_pattern(&name.to_string_lossy())).collect();
        let reaches_folder = || {
            // That a glob could match somewhere in the checkout says nothing; git knows whether it does.
            !self.checkout().starts_with(&fixed)
                && wildcard::covers(&self.base.join(&self.pattern).to_string_lossy(), &fixed.to_string_lossy())
        };
        let reaches_file = || {
            wildcard::is_pattern(glob)
                && (fixed.starts_with(self.checkout()) || glob.contains("**"))
                && self.region() == Region::Inside
                && self.scene.listings.any_file(self, |file| wildcard::covers(glob, file))
        };
        self.is_within(glob) || (self.extent() > Extent::One && (reaches_folder() || reaches_file()))
    }

    fn spellings(&self) -> impl Iterator<Item = PathBuf> {
        let both = [Some(&self.base), Some(&self.written).filter(|&written| *written != self.base)];
        both.into_iter()
            .flatten()
            .map(|base| if self.pattern.is_empty() { base.clone() } else { base.join(&self.pattern) })
    }

    fn is_kept_for_a_repository(&self) -> bool {
        !self.remote
            && self.base.iter().any(|name| name == names::REPOSITORIES)
            && env::user_dir().is_ok_and(|own| self.base.starts_with(path::real(&own.join(names::REPOSITORIES))))
    }

    /// Whether it stands for all that `base` holds.
    fn is_whole(&self) -> bool {
        self.pattern.split('/').all(|name| matches!(name, "" | "*" | "**" | "*.*"))
    }

    fn names_git_dir(&self) -> bool {
        let matches_it = |name: &str| name.starts_with('.') && wildcard::matches(name, ".git");
        self.base.iter().any(|name| name.eq_ignore_ascii_case(".git")) || self.pattern.split('/').any(matches_it)
    }

    /// A repository that lies in build output, or in a folder of throwaway clones, is not the user's work.
    fn is_in_ignored_folder(&self) -> bool {
        self.base
            .strip_prefix(self.checkout())
            .is_ok_and(|inside| inside.iter().take_while(|name| *name != ".git").any(names::is_throwaway))
    }

    fn holdings(&self) -> &Holdings {
        self.lazy.holdings.get_or_init(|| self.scene.listings.holdings(self))
    }

    fn region(&self) -> Region {
        *self.lazy.region.get_or_init(|| self.find_region())
    }

    fn find_region(&self) -> Region {
        let base = self.base.as_path();
        let home = if self.remote { self.scene.home.clone() } else { self.scene.real_dir(&self.scene.home) };
        let tops =
            self.scene.repo.iter().filter(|_| !self.remote).flat_map(|repo| [repo.checkout.as_path(), repo.root()]);
        let inside = tops.clone().any(|top| base.starts_with(top));
        let known = shell::is_known(&self.pattern);
        let reaches = |dir: &Path| {
            let rest = dir.strip_prefix(base).ok().filter(|_| known);
            rest.is_some_and(|rest| self.is_whole() || wildcard::covers(&self.pattern, &rest.to_string_lossy()))
        };
        let temporary = self
            .scene
            .temporary
            .iter()
            .find(|dir| base.starts_with(dir))
            .filter(|dir| !base.starts_with(&home) || dir.starts_with(&home));
        let below =
            |top: &Path| base.strip_prefix(top).unwrap_or(base).join(&self.pattern).iter().any(names::is_throwaway);
        let class = if !base.is_absolute() {
            Class::Unknown
        } else if names::is_device(&base.join(&self.pattern)) {
            Class::Device
        } else if base.parent().is_none() && self.pattern.is_empty() {
            Class::System
        } else if reaches(&home) {
            Class::Home
        } else if tops.clone().any(reaches) || (inside && self.is_whole() && base == self.checkout()) {
            Class::Repository
        } else if inside {
            let disposable =
                || base.strip_prefix(self.checkout()).is_ok_and(|rest| rest.iter().any(names::is_throwaway));
            return if known || disposable() { Region::Inside } else { Region::Is(Class::Unknown) };
        } else if let Some(dir) = temporary {
            if base == dir && self.is_whole() { Class::Outside } else { Class::Temporary }
        } else if !base.starts_with(&home) && names::is_system(base, &self.pattern) {
            Class::System
        } else if below(&home) {
            Class::Temporary
        } else if self.names_git_dir() {
            Class::GitDir
        } else if !known {
            Class::Unknown
        } else {
            Class::Outside
        };
        Region::Is(class)
    }
}

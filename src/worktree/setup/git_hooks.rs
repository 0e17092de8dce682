//! Makes the project's own git hooks run in a worktree.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Git, Repo};
use crate::process::Process;
use crate::project::Project;
use crate::verify::SLOT_VARIABLE;
use crate::{fs, ignored};

const POST_CHECKOUT: &str = "post-checkout";

/// `core.hooksPath`. A relative one names another folder in each checkout.
pub(super) fn configured_folder(checkout: &Path) -> Result<Option<PathBuf>> {
    Ok(Git::at(checkout).setting(&["--type=path", "core.hooksPath"])?.map(PathBuf::from))
}

/// Gives a worktree the hooks that git does not carry, such as Husky's, so that a plain `git commit` runs them too.
/// Returns the options that git needs where they cannot be copied.
pub(crate) fn provide(project: &Project, repo: &Repo) -> Result<Vec<OsString>> {
    let Some(folder) = configured_folder(&repo.checkout)?.filter(|folder| folder.is_relative()) else {
        return Ok(Vec::new());
    };
    let main = project.repo.root();
    let in_main = main.join(&folder);
    let missing = ignored_and_missing(main, &in_main, repo);
    if !missing.is_empty() {
        ignored::noting_setup(repo, || {
            missing.iter().try_for_each(|name| fs::copy_tree(&main.join(name), &repo.checkout.join(name)))
        })?;
    }
    if repo.checkout.join(&folder).is_dir() || !in_main.is_dir() {
        return Ok(Vec::new());
    }
    let mut setting = OsString::from("core.hooksPath=");
    setting.push(in_main);
    Ok(vec!["-c".into(), setting])
}

/// The ignored files in a folder of the main checkout that a worktree lacks, relative to either.
fn ignored_and_missing(main: &Path, folder: &Path, repo: &Repo) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let mut names: Vec<_> =
        files.filter_map(|entry| Some(fs::path::normalise(entry.path()).strip_prefix(main).ok()?.to_owned())).collect();
    names.retain(|name| !name.starts_with(".git") && repo.checkout.join(name).symlink_metadata().is_err());
    // Git will not speak for a path beyond a link.
    Git::at(main).ignored_among(&names).unwrap_or_default()
}

/// The hook that `git worktree add` would have run.
pub(super) struct PostCheckout {
    file: PathBuf,
}

impl PostCheckout {
    pub(super) fn find(repo: &Repo) -> Result<Option<Self>> {
        let folder = configured_folder(&repo.checkout)?.unwrap_or_else(|| repo.common_dir.join("hooks"));
        let hook = Self { file: repo.checkout.join(folder).join(POST_CHECKOUT) };
        // A newer git also takes hooks from its config.
        let in_config = ["--get-regexp", r"^hook\..*\.event$", POST_CHECKOUT];
        let exists = hook.is_executable() || Git::at(&repo.checkout).setting(&in_config)?.is_some();
        Ok(exists.then_some(hook))
    }

    fn is_executable(&self) -> bool {
        self.file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o100 != 0)
    }

    /// Returns its fault.
    pub(super) fn run(&self, repo: &Repo, slot: u32) -> Result<Option<String>> {
        let git = Git::at(&repo.checkout).with(SLOT_VARIABLE, slot.to_string());
        let head = git.head()?;
        let nothing = "0".repeat(head.len());
        let arguments = [nothing.as_str(), &head, "1"];
        // `git hook` came with git 2.36.
        let finished = if git.text(&["--list-cmds=builtins"])?.lines().any(|command| command == "hook") {
            git.attempt(&[&["hook", "run", "--ignore-missing", POST_CHECKOUT, "--"][..], &arguments].concat())?
        } else if self.is_executable() {
            // Through a shell, since git also runs a script that has no `#!` line.
            let shell = Process::new("sh", &repo.checkout).args(["-c", r#""$0" "$@""#]).args([&self.file]);
            shell.args(arguments).env(SLOT_VARIABLE, slot.to_string()).run()?
        } else {
            return Ok(None);
        };
        if finished.success() {
            return Ok(None);
        }
        Ok(Some(format!("The project's `{POST_CHECKOUT}` hook {}:\n{}", finished.describe_ending(), finished.tail())))
    }
}

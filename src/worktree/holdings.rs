//! What a worktree holds that exists nowhere else. Git is asked now; if it cannot say, that is an error.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{record, require_folder};
use crate::error::Result;
use crate::fs;
use crate::git::{Git, Repo};
use crate::project::Project;
use crate::store::Worktree;
use crate::text;

/// Paths are relative to the worktree.
#[derive(Default)]
pub(super) struct Holdings {
    pub uncommitted: bool,
    /// Its HEAD, its branch or a detached HEAD that it left, where no other branch, tag or remote leads to them.
    pub tips: Vec<String>,
    /// What `git status` does not show in full: nested repositories with work of their own, files in submodules that
    /// are not checked out, and edits to files that git was told to assume unchanged.
    pub nested: Vec<PathBuf>,
    /// Ignored files that a file tool wrote, and `.worktreeinclude` copies that now differ.
    pub ignored: Vec<PathBuf>,
}

impl Holdings {
    pub(super) fn of(project: &Project, worktree: &Worktree) -> Result<Self> {
        let main = Git::at(project.repo.root());
        let branch = main.commit(&format!("refs/heads/{}", worktree.branch))?;
        let (mut holdings, head) = if worktree.path.exists() {
            let (repo, git) = (require_folder(worktree)?, Git::at(&worktree.path));
            let (head, uncommitted) = git.head_and_dirt()?;
            let mut nested = strays_in_submodules(&worktree.path)?;
            nested.extend(nested_work(&worktree.path)?);
            nested.extend(hidden_edits(&worktree.path)?);
            (Self { uncommitted, tips: Vec::new(), nested, ignored: ignored_work(project, &repo)? }, head)
        } else {
            (Self::default(), main.commit(&format!("worktrees/{}/HEAD", worktree.name))?)
        };
        let own = format!("--exclude={}", worktree.branch);
        let moves = Repo::at(&worktree.path).map(|repo| repo.head_moves_since(0)).unwrap_or_default();
        let left = moves
            .iter()
            .filter_map(|(_, reason)| Some(reason.strip_prefix("checkout: moving from ")?.split_once(" to ")?.0));
        let mut left: Vec<_> = left
            .filter(|from| from.len() >= 40 && from.bytes().all(|c| c.is_ascii_hexdigit()))
            .map(str::to_owned)
            .collect();
        left.retain(|commit| main.commit(commit).is_ok_and(|found| found.is_some()));
        for tip in head.into_iter().chain(branch).chain(left) {
            let alone = main.text(&["rev-list", "-1", &tip, "--not", &own, "--branches", "--tags", "--remotes"])?;
            if !alone.is_empty() && !holdings.tips.contains(&tip) {
                holdings.tips.push(tip);
            }
        }
        Ok(holdings)
    }

    /// What a removal would destroy, in words. Ignored files are not among it, since they are always saved.
    pub(super) fn at_risk(&self) -> Option<String> {
        let nested =
            self.nested.iter().map(|path| format!("work in {} that git does not show", text::quote_path(path)));
        let kinds = [
            (self.uncommitted, "uncommitted changes or untracked files"),
            (!self.tips.is_empty(), "commits that are on no other branch"),
        ];
        let all: Vec<_> =
            kinds.into_iter().filter(|(holds, _)| *holds).map(|(_, kind)| kind.to_owned()).chain(nested).collect();
        (!all.is_empty()).then(|| all.join(", "))
    }
}

/// Git does not look inside a submodule that is not checked out, so it would not miss what is written there.
pub(super) fn strays_in_submodules(top: &Path) -> Result<Vec<PathBuf>> {
    let holds_strays = |name: &PathBuf| {
        let folder = top.join(name);
        !folder.join(".git").exists() && folder.read_dir().is_ok_and(|mut items| items.next().is_some())
    };
    Ok(Git::at(top).gitlinks()?.into_iter().filter(holds_strays).collect())
}

pub(super) fn is_unpublished(git: &Git, commits: &str) -> Result<bool> {
    Ok(!git.text(&["rev-list", "-1", commits, "--not", "--remotes", "--tags"])?.is_empty())
}

/// The edited files among those marked `assume-unchanged` or `skip-worktree`.
pub(super) fn hidden_edits(top: &Path) -> Result<Vec<PathBuf>> {
    let git = Git::at(top);
    let listing = git.text(&["ls-files", "-z", "-v", "--stage"])?;
    let marked = listing.split('\0').filter(|entry| entry.starts_with(['h', 's', 'S'])).filter_map(|entry| {
        let (facts, name) = entry.split_once('\t')?;
        Some((name, facts.split(' ').nth(2)?))
            .filter(|_| top.join(name).symlink_metadata().is_ok_and(|found| found.is_file()))
    });
    let mut edited = Vec::new();
    for some in marked.collect::<Vec<_>>().chunks(500) {
        let now =
            git.text(&["hash-object", "--"].into_iter().chain(some.iter().map(|(name, _)| *name)).collect::<Vec<_>>())?;
        edited.extend(
            some.iter()
                .zip(now.lines())
                .filter(|((_, indexed), now)| indexed != now)
                .map(|((name, _), _)| PathBuf::from(name)),
        );
    }
    Ok(edited)
}

/// Also those in ignored folders. A clean clone, such as a build tool makes, holds nothing.
fn nested_work(top: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut entries) = (Vec::<PathBuf>::new(), WalkDir::new(top).min_depth(1).into_iter());
    while let Some(entry) = entries.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_name() == ".git") else { continue };
        if entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
        let Some(repo) = entry.path().parent().filter(|dir| *dir != top).and_then(Repo::at) else { continue };
        let git = Git::at(&repo.checkout);
        if git.is_dirty()? || is_unpublished(&git, "--all")? {
            found.extend(repo.checkout.strip_prefix(top).map(Path::to_owned));
        }
    }
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}

/// The ignored files in a checkout that the main checkout's `.worktreeinclude` names.
pub(super) fn included(project: &Project, top: &Path) -> Result<Vec<PathBuf>> {
    let list = project.repo.root().join(".worktreeinclude");
    if !list.is_file() {
        return Ok(Vec::new());
    }
    let git = Git::at(top);
    let mut named = git.paths(&[
        "ls-files".as_ref(),
        "-z".as_ref(),
        "--others".as_ref(),
        "--ignored".as_ref(),
        "--exclude-from".as_ref(),
        list.as_os_str(),
    ])?;
    let ours = [super::root(project), project.repo.root().join(crate::env::FOLDER)];
    named.retain(|name| {
        top.join(name).is_file()
            && (top != project.repo.root() || ours.iter().all(|own| !top.join(name).starts_with(own)))
    });
    git.ignored_among(&named)
}

pub(super) fn ignored_work(project: &Project, repo: &Repo) -> Result<Vec<PathBuf>> {
    let top = &repo.checkout;
    // Git will not speak for a path in another repository, or beyond a link.
    let is_plainly_here = |name: &PathBuf| {
        let file = top.join(name);
        file.is_file()
            && crate::fs::path::real(&file) == file
            && Repo::discover(&file).is_some_and(|found| found.checkout == *top)
    };
    let gitlinks = Git::at(top).gitlinks()?;
    let written: Vec<_> = record::written(repo)?
        .into_iter()
        .filter(|name| is_plainly_here(name) && gitlinks.iter().all(|link| !name.starts_with(link)))
        .collect();
    // What cannot be compared may be work.
    let read = |dir: &Path, name: &Path| fs::read(&dir.join(name), 256 * fs::MIB).ok();
    let differs = |name: &PathBuf| read(top, name).is_none_or(|own| Some(own) != read(project.repo.root(), name));
    let mut all = Git::at(top).ignored_among(&written)?;
    all.extend(included(project, top)?.into_iter().filter(differs));
    all.sort();
    all.dedup();
    Ok(all)
}

//! Fills a scratch folder with a snapshot.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::index::PrivateIndex;
use super::objects::Snapshots;
use crate::error::Result;
use crate::fs;
use crate::git::{Git, Repo, gitlinks_in, path_list};
use crate::model::{CommitId, Fingerprint, TreeId};

/// A checked-out submodule or nested repository.
pub(super) struct NestedCheckout {
    pub path: PathBuf,
    pub repo: Repo,
    pub content: Fingerprint,
}

/// Whom a copy is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    /// Links become plain files, so that none leads out of it. No filter of the repository's decrypts anything, and
    /// what cannot be read or is large stays out.
    Reader,
    /// The files are as a checkout of this repository would have them.
    Tests,
}

const CHECK_OUT: [&str; 4] = ["read-tree", "--reset", "-u", "--no-recurse-submodules"];
const WHOLE_TREE: [&str; 2] = ["core.sparseCheckout=false", "index.sparse=false"];

impl Snapshots<'_> {
    /// Makes an empty folder a repository for a model to read, whose HEAD is `base` and whose files are `content`.
    pub(crate) fn lay_out(&self, content: &Fingerprint, base: Option<&CommitId>, folder: &Path) -> Result<()> {
        self.write_out(content, base, folder, Audience::Reader)
    }

    /// As [`Self::lay_out`], for tests to run in.
    pub(crate) fn check_out(&self, content: &Fingerprint, head: Option<&CommitId>, folder: &Path) -> Result<()> {
        self.write_out(content, head, folder, Audience::Tests)
    }

    fn write_out(
        &self,
        content: &Fingerprint,
        head: Option<&CommitId>,
        folder: &Path,
        audience: Audience,
    ) -> Result<()> {
        let head_tree = Git::at(&self.repo.checkout).tree_of(head)?;
        let readable = self.readable(&head_tree, content, &|_| true)?;
        let clone = self.borrowing_clone(head, folder)?;
        let check_out = [&CHECK_OUT[..], &[&readable.new]].concat();
        match audience {
            Audience::Reader => {
                self.fetch_promised(&readable.old)?;
                self.fetch_promised(&readable.new)?;
                clone.bytes(&["config", "core.symlinks", "false"])?;
                clone.with("GIT_LFS_SKIP_SMUDGE", "1").bytes(&check_out)?;
            }
            Audience::Tests => {
                // The repository itself writes them: it has the filters, their keys, and the remote of a partial clone.
                self.git_writing_to(folder, &folder.join(".git/index"))?.bytes(&check_out)?;
                for path in readable.left_out.iter().filter(|path| fs::is_readable(&self.repo.checkout.join(path))) {
                    fs::copy_tree(&self.repo.checkout.join(path), &folder.join(path))?;
                }
            }
        }
        for NestedCheckout { path, repo, content } in self.nested(content)? {
            let head = Git::at(&repo.checkout).commit("HEAD")?;
            Snapshots::new(&repo, self.state).write_out(&content, head.as_ref(), &folder.join(path), audience)?;
        }
        Ok(())
    }

    /// Writes some paths of a snapshot below a folder, as a checkout would have them. Returns those that it could write.
    pub(crate) fn check_out_files(
        &self,
        content: &Fingerprint,
        paths: &[PathBuf],
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let wanted: HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
        let head_tree = Git::at(&self.repo.checkout).head_tree()?;
        let readable = self.readable(&head_tree, content, &|path| wanted.contains(path))?;
        let index = PrivateIndex::copy_of(self)?;
        let git = index.git.clone().configured(&WHOLE_TREE);
        git.bytes(&["read-tree", &readable.new])?;
        let mut present = git.paths(&["ls-files", "-z"])?;
        present.retain(|path| wanted.contains(path.as_path()));
        let prefix = folder.join("");
        let options = ["checkout-index", "-z", "--stdin", "--prefix"].map(OsStr::new);
        git.bytes_from(&[&options[..], &[prefix.as_os_str()]].concat(), &path_list(&present))?;
        Ok(present)
    }

    fn borrowing_clone(&self, head: Option<&CommitId>, folder: &Path) -> Result<Git> {
        let clone = Git::at(folder).configured(&["core.hooksPath=/dev/null"]);
        clone.borrow_from(self.repo)?;
        fs::append(&folder.join(".git/objects/info/alternates"), &self.alternates())?;
        match head {
            Some(commit) => clone.bytes(&["update-ref", "--no-deref", "HEAD", commit])?,
            None => clone.bytes(&["symbolic-ref", "--quiet", "HEAD", "refs/heads/unborn"])?,
        };
        Ok(clone)
    }

    fn git_writing_to(&self, folder: &Path, index: &Path) -> Result<Git> {
        let git = self.git()?.configured(&WHOLE_TREE).with("GIT_DIR", &self.repo.git_dir);
        Ok(git.with("GIT_WORK_TREE", folder).with("GIT_INDEX_FILE", index))
    }

    /// Has a partial clone fetch the files of a tree that it lacks, which a clone that borrows from it could not do.
    fn fetch_promised(&self, tree: &TreeId) -> Result<()> {
        let git = self.git()?;
        let missing = git.bytes(&["rev-list", "--quiet", "--objects", "--missing=print", tree])?;
        if !missing.is_empty() {
            // A diff asks for all its files in one request.
            git.bytes(&["diff-tree", "-r", "--shortstat", &git.tree_of(None)?.tree(), tree])?;
        }
        Ok(())
    }

    pub(super) fn nested(&self, content: &Fingerprint) -> Result<Vec<NestedCheckout>> {
        let entries = self.git()?.paths(&["ls-tree", "-r", "-d", "-z", &content.tree()])?;
        let mut nested = Vec::new();
        for path in gitlinks_in(&entries) {
            if let Some(repo) = Repo::at(&self.repo.checkout.join(&path)) {
                nested.push(NestedCheckout { content: Snapshots::new(&repo, self.state).take()?, path, repo });
            }
        }
        Ok(nested)
    }
}

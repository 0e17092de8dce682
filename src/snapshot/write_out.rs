//! Fills a scratch folder with a snapshot.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::blobs::Readable;
use super::index::PrivateIndex;
use super::nested::NestedCheckout;
use super::objects::Snapshots;
use crate::error::Result;
use crate::fs;
use crate::git::{Git, path_list};
use crate::model::{CommitId, Fingerprint, TreeId};

/// Whom a copy is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    /// Links become plain files, so that none leads out of it. No filter of the repository's decrypts anything, and
    /// what cannot be read or is large stays out.
    Reader,
    /// The files are as a checkout of this repository would have them, and the branch has the same name.
    Tests,
}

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

    /// As [`Self::check_out`], for a folder that may hold an earlier copy. Only the files that differ are written, and
    /// ignored ones stay. `base` is a commit's tree, and `content` may hold files of that which the checkout does not.
    pub(crate) fn update_copy(&self, content: &Fingerprint, base: &Fingerprint, folder: &Path) -> Result<()> {
        let readable = self.readable(base, content, &|_| true)?;
        let git = Git::at(&self.repo.checkout);
        let clone =
            if folder.join(".git").exists() { self.borrow_again(folder) } else { self.borrowing_clone(folder)? };
        set_head(&clone, git.commit("HEAD")?.as_ref(), git.branch()?.as_deref())?;
        let writer = self.git_writing_to(folder)?;
        check_out_tree(&writer, &readable.new)?;
        writer.bytes(&["clean", "-ffdq"])?;
        self.copy_left_out(&readable, folder)?;

        for NestedCheckout { path, repo, content: own } in self.nested(content)? {
            let inner = Git::at(&repo.checkout);
            let head = inner.commit("HEAD")?;
            let recorded =
                self.git()?.entry(&content.tree(), &path)?.and_then(|it| inner.commit(&it.id).ok().flatten());
            let commit = recorded.or(head.clone());
            let tree = inner.tree_of(commit.as_ref())?;
            let wanted = if commit == head && content != base { &own } else { &tree };
            Snapshots::new(&repo, self.state).update_copy(wanted, &tree, &folder.join(path))?;
        }
        Ok(())
    }

    /// The repository may have moved since the clone was made.
    fn borrow_again(&self, folder: &Path) -> Git {
        fs::write_cache(&folder.join(".git/objects/info/alternates"), self.alternates().as_bytes());
        // Git must not look for a repository above a damaged one.
        Git::at(folder).configured(&["core.hooksPath=/dev/null"]).with("GIT_DIR", folder.join(".git"))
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
        match audience {
            Audience::Reader => self.write_for_reader(&readable, head, folder)?,
            Audience::Tests => self.write_for_tests(&readable, head, folder)?,
        }
        for NestedCheckout { path, repo, content } in self.nested(content)? {
            let head = Git::at(&repo.checkout).commit("HEAD")?;
            Snapshots::new(&repo, self.state).write_out(&content, head.as_ref(), &folder.join(path), audience)?;
        }
        Ok(())
    }

    fn write_for_reader(&self, readable: &Readable, head: Option<&CommitId>, folder: &Path) -> Result<()> {
        let clone = self.borrowing_clone(folder)?;
        set_head(&clone, head, None)?;
        self.fetch_promised(&readable.old)?;
        self.fetch_promised(&readable.new)?;
        clone.bytes(&["config", "core.symlinks", "false"])?;
        check_out_tree(&clone.with("GIT_LFS_SKIP_SMUDGE", "1"), &readable.new)
    }

    fn write_for_tests(&self, readable: &Readable, head: Option<&CommitId>, folder: &Path) -> Result<()> {
        let checkout = &self.repo.checkout;
        let clone = self.borrowing_clone(folder)?;
        set_head(&clone, head, Git::at(checkout).branch()?.as_deref())?;
        // The repository itself writes the files: it has the filters, their keys, and the remote of a partial clone.
        check_out_tree(&self.git_writing_to(folder)?, &readable.new)?;
        self.copy_left_out(readable, folder)
    }

    fn copy_left_out(&self, readable: &Readable, folder: &Path) -> Result<()> {
        let checkout = &self.repo.checkout;
        for path in &readable.left_out {
            if fs::is_readable(&checkout.join(path)) {
                fs::copy_tree(&checkout.join(path), &folder.join(path))?;
            }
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

    fn borrowing_clone(&self, folder: &Path) -> Result<Git> {
        let clone = Git::at(folder).configured(&["core.hooksPath=/dev/null"]);
        clone.borrow_from(self.repo)?;
        fs::append(&folder.join(".git/objects/info/alternates"), &self.alternates())?;
        Ok(clone)
    }

    fn git_writing_to(&self, folder: &Path) -> Result<Git> {
        let git = self.git()?.configured(&WHOLE_TREE).with("GIT_DIR", &self.repo.git_dir);
        Ok(git.with("GIT_WORK_TREE", folder).with("GIT_INDEX_FILE", folder.join(".git/index")))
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
}

/// Without a branch, HEAD is detached.
fn set_head(clone: &Git, commit: Option<&CommitId>, branch: Option<&str>) -> Result<()> {
    match (commit, branch) {
        (Some(commit), Some(branch)) => {
            clone.bytes(&["symbolic-ref", "--quiet", "HEAD", &format!("refs/heads/{branch}")])?;
            clone.bytes(&["update-ref", "HEAD", commit])?
        }
        (Some(commit), None) => clone.bytes(&["update-ref", "--no-deref", "HEAD", commit])?,
        (None, _) => clone.bytes(&["symbolic-ref", "--quiet", "HEAD", "refs/heads/unborn"])?,
    };
    Ok(())
}

fn check_out_tree(git: &Git, tree: &TreeId) -> Result<()> {
    git.bytes(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree]).map(drop)
}

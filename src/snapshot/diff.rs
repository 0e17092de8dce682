//! The changed lines of each file, from a patch without context.

use std::path::Path;

use super::objects::Snapshots;
use crate::error::Result;
use crate::model::Fingerprint;

#[derive(Debug, Default)]
pub(crate) struct FileDiff {
    pub path: String,
    pub deleted: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

impl Snapshots<'_> {
    /// The changed lines from a commit's tree to a snapshot. A file that was only renamed has none.
    /// Large files are left out, and so are uncommitted ones that are not `wanted`.
    pub(crate) fn diff(
        &self,
        old: &Fingerprint,
        new: &Fingerprint,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<FileDiff>> {
        let readable = self.readable(old, new, wanted)?;
        // Without `--text`, an attribute could hide a file's lines.
        let diff = ["diff-tree", "-r", "--patch", "--text", "--unified=0", "--find-renames"];
        Ok(parse(&self.git()?.text(&[&diff[..], &[&readable.old, &readable.new]].concat())?))
    }

    /// A file that [`Self::diff`] has shown, as it is in one of the two snapshots.
    pub(crate) fn file(&self, content: &Fingerprint, path: &str) -> Result<Option<String>> {
        let shown = self.git()?.attempt(&["cat-file", "blob", &format!("{}:{path}", content.tree())])?;
        Ok(shown.success().then(|| String::from_utf8_lossy(&shown.stdout).into_owned()))
    }
}

fn parse(unified: &str) -> Vec<FileDiff> {
    let (mut files, mut in_hunk) = (Vec::<FileDiff>::new(), false);
    for line in unified.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // A name may hold ` b/` itself, but unless the file was renamed, both halves are the same.
            let halves = names.split_at_checked(names.len() / 2);
            let path = halves
                .and_then(|(old, new)| Some((old.strip_prefix("a/")?, new.strip_prefix(" b/")?)))
                .filter(|(old, new)| old == new)
                .or_else(|| names.rsplit_once(" b/"))
                .or_else(|| names.rsplit_once(" \"b/"))
                .map_or(names, |(_, new)| new.trim_end_matches('"'));
            files.push(FileDiff { path: path.to_owned(), ..FileDiff::default() });
            in_hunk = false;
        } else if let Some(file) = files.last_mut() {
            match line.split_at_checked(1) {
                Some(("@", _)) => in_hunk = true,
                Some(("+", text)) if in_hunk => file.added.push(text.to_owned()),
                Some(("-", text)) if in_hunk => file.removed.push(text.to_owned()),
                _ => file.deleted |= line.starts_with("deleted file mode"),
            }
        }
    }
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_may_look_like_the_start_of_the_second() {
        let files = super::parse("diff --git a/plan b/x.rs b/plan b/x.rs\ndiff --git a/old.rs b/new.rs\n");
        assert_eq!([&files[0].path, &files[1].path], ["plan b/x.rs", "new.rs"]);
    }
}

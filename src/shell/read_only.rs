//! Tells the calls that are known to change nothing, or nothing but what they name, from all others.
//!
//! The answer errs on one side only: a program that is not listed here may do anything.

use std::path::Path;

use super::analysis::Analysis;
use super::call::Call;
use super::effect::{Action, Effect};
use super::word::is_known;

/// They change nothing, apart from the files that their description says that they write.
const READERS: &[&str] = &[
    ":",
    "[",
    "[[",
    "basename",
    "cat",
    "cd",
    "cksum",
    "cmp",
    "column",
    "comm",
    "cut",
    "date",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "exit",
    "export",
    "expr",
    "false",
    "fgrep",
    "file",
    "fold",
    "grep",
    "head",
    "hexdump",
    "hostname",
    "id",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "nproc",
    "od",
    "paste",
    "pgrep",
    "popd",
    "printenv",
    "printf",
    "ps",
    "pushd",
    "pwd",
    "read",
    "readlink",
    "realpath",
    "rev",
    "seq",
    "set",
    "sha1sum",
    "sha256sum",
    "shasum",
    "sleep",
    "stat",
    "strings",
    "tac",
    "tail",
    "test",
    "tr",
    "true",
    "type",
    "uname",
    "wc",
    "which",
    "whoami",
];

/// They run another program, which is then an effect of its own.
const WRAPPERS: &[&str] = &["command", "env", "nice", "timeout", "xargs"];

/// Each reads unless it is given one of these options.
const READERS_UNLESS: &[(&str, &[&str])] = &[
    ("find", &["-delete", "-exec", "-execdir", "-ok", "-okdir", "-fprint", "-fprint0", "-fprintf", "-fls"]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("sort", &["-o", "--output", "--compress-program"]),
    ("tree", &["-o"]),
];

/// They change only the files that their description gives, unless one of these options makes them keep a backup.
const PLAIN_WRITERS: &[&str] = &["chmod", "cp", "mkdir", "mv", "rm", "tee", "touch", "truncate", "unlink"];
const BACKUP_OPTIONS: &str = "-b --backup -S --suffix --parents";

const GIT_READERS: &[&str] = &[
    "blame",
    "cat-file",
    "check-ignore",
    "describe",
    "diff",
    "for-each-ref",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-ref",
    "status",
];

impl Analysis {
    /// Whether the call is known to leave every file and every ref as it is.
    pub(crate) fn only_reads(&self) -> bool {
        self.limit.is_none() && self.effects.iter().all(Effect::only_reads)
    }

    /// Whether the call is known to change nothing but the paths in its effects.
    pub(crate) fn names_all_it_changes(&self) -> bool {
        self.limit.is_none() && self.effects.iter().all(Effect::names_all_it_changes)
    }

    /// The programs on this machine that may change more than they name, each with its folder if that is known.
    pub(crate) fn opaque_calls(&self) -> impl Iterator<Item = (&Call, Option<&Path>)> {
        self.effects.iter().filter_map(|effect| match &effect.action {
            Action::Run(call) if !effect.remote && !effect.names_all_it_changes() => {
                Some((&**call, is_known(&effect.dir.text).then(|| Path::new(&effect.dir.text))))
            }
            _ => None,
        })
    }

    /// Whether all that it does, apart from reading, is to run commands of ours.
    pub(crate) fn runs_only_ourselves(&self) -> bool {
        let is_ours = |effect: &Effect| matches!(&effect.action, Action::Run(call) if call.program == "agent-ops");
        self.limit.is_none() && self.effects.iter().all(|effect| effect.only_reads() || is_ours(effect))
    }

    /// Whether text from the command line may end up in a file.
    pub(crate) fn writes_text(&self) -> bool {
        self.effects.iter().any(|effect| match &effect.action {
            Action::Run(call) => !PLAIN_WRITERS.contains(&call.program.as_str()) || call.program == "tee",
            _ => false,
        })
    }
}

impl Effect {
    fn names_all_it_changes(&self) -> bool {
        match &self.action {
            Action::Run(call) => is_reader(call) || is_plain_writer(call),
            Action::File(access, target) => !access.changes_path() || is_known(&target.path.text),
            _ => self.only_reads(),
        }
    }

    fn only_reads(&self) -> bool {
        match &self.action {
            Action::Run(call) => is_reader(call),
            Action::File(access, target) => !access.changes_path() || target.path.text == "/dev/null",
            Action::Search(_) | Action::Content { .. } => true,
            Action::Mcp(call) => !call.is_opaque,
            Action::Query { statement, .. } => {
                ["select ", "show ", "describe "].iter().any(|start| statement.starts_with(start))
            }
            Action::RunDownload | Action::ForkBomb => false,
        }
    }
}

fn is_plain_writer(call: &Call) -> bool {
    match call.program.as_str() {
        _ if call.is_local => false,
        "mkdir" => true,
        // A suffix after `-i` names a backup.
        "sed" => {
            !call.has_one_of("-f --file")
                && call.values(["-i", "-I", "--in-place"]).all(|suffix| suffix.text.is_empty())
        }
        program => PLAIN_WRITERS.contains(&program) && !call.has_one_of(BACKUP_OPTIONS),
    }
}

fn is_reader(call: &Call) -> bool {
    if call.is_local {
        return false;
    }
    let program = call.program.as_str();
    if READERS.contains(&program) || WRAPPERS.contains(&program) {
        return true;
    }
    if let Some((_, writing)) = READERS_UNLESS.iter().find(|(name, _)| *name == program) {
        return !writing
            .iter()
            .any(|option| call.has(option) || call.arguments.iter().any(|word| word.text == *option));
    }
    let first_operand = call.first_operand_text();
    match program {
        "git" => {
            let may_write = call.has_one_of("-c --output -O --open-files-in-pager");
            first_operand.is_some_and(|command| GIT_READERS.contains(&command)) && !may_write
        }
        "sed" => !call.has("-e") && !call.has("-f") && first_operand.is_some_and(prints_a_range),
        // A second operand is where it writes.
        "uniq" => call.operands.len() < 2,
        _ => false,
    }
}

/// A script such as `10,20p`. Others can write a file or run a command.
fn prints_a_range(script: &str) -> bool {
    script.chars().all(|letter| letter.is_ascii_digit() || ",;$pq ".contains(letter))
}

#[cfg(test)]
mod tests {
    use crate::shell::{Catalogue, Setting, analyse};

    fn only_reads(command: &str) -> bool {
        analyse(command, Setting { dir: "/repo".as_ref(), home: "/home".as_ref(), programs: &Catalogue::default() })
            .only_reads()
    }

    #[test]
    fn listing_and_searching_only_read() {
        for command in [
            "ls -l && cat a | grep b 2>/dev/null",
            "cd src; sed -n 10,20p a.rs",
            "git -C x log --oneline | head -3",
            "find . -name '*.rs' | xargs wc -l | sort -n",
        ] {
            assert!(only_reads(command), "{command}");
        }
    }

    #[test]
    fn whatever_may_write_does_not() {
        for command in [
            "cat a > b",
            "python3 tool.py",
            "$TOOL a",
            "echo $(make)",
            "find . -delete",
            "ls | xargs rm",
            "sort -o a a",
            "sed -i 1d a",
            "sed -i 1p a",
            "sed -n 'w b' a",
            "uniq a b",
            "git diff --output=a",
            "git stash",
            "env A=1 make",
        ] {
            assert!(!only_reads(command), "{command}");
        }
    }
}

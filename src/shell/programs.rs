//! What we know about programs, as data: the `[[program]]` tables of rule files.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use once_cell::unsync::OnceCell;
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::Access;
use crate::text::wildcard;

/// A program, its subcommand if any, and its description as JSON.
const BUILT_IN: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// Those of which we know only what they write. A rule file may know more, so its description comes before these.
const WRITERS: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/writers.rs"));

/// GNU's programs, which Homebrew installs with a `g` before their names.
const GNU_PROGRAMS: &str = "base64 basename cat chgrp chmod chown chroot cp cut dd diff dirname echo egrep env fgrep find \
    grep head install ln mkdir mktemp mv nice nl nohup od patch printenv printf readlink realpath rm rmdir sed shred sort \
    split stdbuf tac tail tar tee time timeout touch tr truncate uniq unlink xargs";

/// The name that rules know a program by: `/usr/bin/Git.exe` is `git`, `vercel@latest` is `vercel`, and `grm` is `rm`.
pub(crate) fn program_name(written: &str) -> String {
    let name = written.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    // To zsh, `=git` is the path of git.
    let name = name.strip_prefix('=').unwrap_or(&name);
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let name = name.split_once('@').map_or(name, |(name, _version)| name);
    let plain = name.strip_prefix('g').filter(|plain| GNU_PROGRAMS.split(' ').any(|known| known == *plain));
    plain.unwrap_or(name).to_owned()
}

/// Option names, separated by spaces: `"-f --force"`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Options(String);

impl Options {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How a program, or one subcommand of it, reads its arguments.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Program {
    /// Such as `"sudo"` or `"docker compose exec"`. The first word may hold `*`.
    pub names: Vec<String>,
    /// Options that take a value.
    pub values: Options,
    /// Options that take two values. The second counts as the option's.
    pub pairs: Options,
    /// Options whose value is optional, and so must be attached: `-i.bak`.
    pub attached: Options,
    /// Options without a value that must not be taken for an abbreviation or for having one.
    pub switches: Options,
    /// Options with which it changes nothing, such as a dry run.
    pub inert: Options,
    /// Options whose value is the directory to work in.
    pub chdir: Options,
    /// As `chdir`, but they may also follow the operands.
    pub place: Options,
    /// Long options have one dash, and short ones do not cluster.
    pub single_dash: bool,
    /// After its first operand, `--help` is one more operand, as it is for the programs of macOS.
    pub options_first: bool,
    /// The first operand is a pattern or a script, unless one of these options gives it.
    pub script: Option<Options>,
    /// What it runs on its caller's behalf.
    pub runs: Option<Runs>,
    /// A first operand that is not among these words is run as a program, as in `pnpm prisma`.
    pub delegates: Option<Options>,
    /// A first operand that is among these words is run as a program, as in `minikube kubectl`.
    pub bundles: Options,
    pub files: Vec<FileUse>,
    pub updates: Vec<Update>,
    pub query: Option<QueryUse>,
    pub output: Prints,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Runs {
    pub form: Form,
    /// How many operands come before the command, such as a host or a duration.
    pub skip: usize,
    /// Options whose value is the code to run.
    pub code: Options,
    /// Whether it runs on another machine or in a container.
    pub remote: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Form {
    /// The remaining arguments are a program and its arguments.
    #[default]
    Command,
    /// The remaining arguments are joined and given to a shell.
    Joined,
    /// Each operand is a command line of its own, and so is each value of the `code` options.
    Each,
    /// All that follows one of the `code` options is a program and its arguments.
    Rest,
    /// Only the `code` options run anything.
    Options,
    /// It is a shell.
    Shell,
    Powershell,
    /// As `command`, in a new container. Only what it does to mounted folders counts.
    Container,
    Python,
    Javascript,
    Ruby,
    /// Also fits PHP and awk, as far as plain calls go.
    Perl,
}

/// Some paths on the command line, and what happens to them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileUse {
    pub access: Access,
    #[serde(default)]
    pub operands: Operands,
    /// Options whose value is such a path.
    #[serde(default)]
    pub options: Options,
    /// The path is what follows this text, as in `of=` or `@`.
    #[serde(default)]
    pub after: String,
    /// Applies only with one of these options.
    #[serde(default)]
    pub when: Options,
    /// Does not apply with any of these options.
    #[serde(default)]
    pub unless: Options,
    /// Options that make it recursive; `always` needs none.
    #[serde(default)]
    pub recursive: Options,
    /// Whether a write replaces all that the file held.
    #[serde(default)]
    pub overwrites: bool,
    /// Options with which it leaves an existing file, or keeps a copy of it.
    #[serde(default)]
    pub spares: Options,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operands {
    #[default]
    None,
    All,
    First,
    /// All but the first.
    Rest,
    Last,
    /// What `cp` copies: all but the last, or all with `-t`.
    Sources,
    /// Where `cp` puts each source.
    Destination,
    /// Those that git takes as paths rather than revisions.
    Pathspecs,
}

/// A place where it changes files that the line does not name one by one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Update {
    /// Applies only if the operands start with one of these, such as `"mod tidy|vendor"`. A word may hold `*`.
    pub only: Vec<String>,
    /// Does not apply if an operand matches one of these.
    pub except: Options,
    /// Applies only with one of these options.
    pub when: Options,
    /// Does not apply with any of these options. `--name=value` asks for that value.
    pub unless: Options,
    /// Which operands are such places, of those that follow `only`.
    pub operands: Operands,
    /// Options whose value is such a place.
    pub options: Options,
    /// Whether it is the working directory where the line names no place. The default is true.
    pub here: bool,
    /// Whether the place is relative to where the program was started, whatever `chdir` says.
    pub from_start: bool,
}

impl Default for Update {
    fn default() -> Self {
        Self {
            only: Vec::new(),
            except: Options::default(),
            when: Options::default(),
            unless: Options::default(),
            operands: Operands::None,
            options: Options::default(),
            here: true,
            from_start: false,
        }
    }
}

/// Where a database client finds its statements, beside its input.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct QueryUse {
    pub options: Options,
    /// Options that name a file of statements.
    pub scripts: Options,
    /// Whether the operands are a statement.
    pub operands: bool,
    /// Whether the first operand is the database's file.
    pub file: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Prints {
    #[default]
    Unknown,
    /// Its input or the files that it reads, whole or in part.
    Input,
    /// Text from the network.
    Download,
}

/// The descriptions of one program and its subcommands.
#[derive(Debug)]
pub(super) struct ProgramFamily(Vec<LazyDescription>);

#[derive(Debug)]
struct LazyDescription {
    subcommand: Cow<'static, str>,
    json: &'static str,
    decoded: OnceCell<Rc<Program>>,
}

impl ProgramFamily {
    /// The description of a subcommand, or with `""` of the program; a blank one where there is none.
    pub(super) fn describe(&self, subcommand: &str) -> Rc<Program> {
        thread_local!(static BLANK: Rc<Program> = Rc::default());
        match self.0.iter().find(|member| member.subcommand == subcommand) {
            Some(member) => Rc::clone(member.decoded.get_or_init(|| Rc::new(decode(member.json)))),
            None => BLANK.with(Rc::clone),
        }
    }

    /// Whether these words are, or lead to, a subcommand that is described.
    pub(super) fn leads_on(&self, words: &str) -> bool {
        let mut rests = self.0.iter().filter_map(|member| member.subcommand.strip_prefix(words));
        !words.is_empty() && rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
    }
}

/// Built-in descriptions are decoded only when a command names their program.
#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    added: Vec<Rc<Program>>,
    families: RefCell<HashMap<String, Rc<ProgramFamily>>>,
}

impl Catalogue {
    /// Built-in descriptions come first, so an added one cannot blind the engine to a program.
    pub(crate) fn with(added: impl IntoIterator<Item = Program>) -> Self {
        Self { added: added.into_iter().map(Rc::new).collect(), ..Self::default() }
    }

    pub(super) fn family(&self, program: &str) -> Rc<ProgramFamily> {
        if let Some(family) = self.families.borrow().get(program) {
            return Rc::clone(family);
        }
        let mut members: Vec<_> = packed_descriptions(BUILT_IN, program).collect();
        members.extend(self.added_descriptions(program));
        members.extend(packed_descriptions(WRITERS, program));
        let family = Rc::new(ProgramFamily(members));
        self.families.borrow_mut().insert(program.to_owned(), Rc::clone(&family));
        family
    }

    fn added_descriptions(&self, program: &str) -> Vec<LazyDescription> {
        let mut found = Vec::new();
        for added in &self.added {
            for name in &added.names {
                let (first, subcommand) = name.split_once(' ').unwrap_or((name, ""));
                if wildcard::matches(first, program) {
                    let subcommand = subcommand.to_owned().into();
                    found.push(LazyDescription { subcommand, json: "", decoded: Rc::clone(added).into() });
                }
            }
        }
        found
    }
}

fn packed_descriptions(table: &'static [(&str, &str, &str)], program: &str) -> impl Iterator<Item = LazyDescription> {
    let own = table.iter().filter(move |(name, ..)| wildcard::matches(name, program));
    own.map(|&(_, subcommand, json)| LazyDescription { subcommand: subcommand.into(), json, decoded: OnceCell::new() })
}

fn decode(json: &str) -> Program {
    serde_json::from_str(json).expect("a test decodes every built-in program")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_program_is_described_once() {
        let mut names: Vec<_> = BUILT_IN
            .iter()
            .chain(WRITERS)
            .inspect(|(.., json)| drop(decode(json)))
            .map(|(name, sub, _)| (name, sub))
            .collect();
        names.sort();
        let twice: Vec<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).collect();
        assert!(twice.is_empty(), "{twice:?}");
    }
}

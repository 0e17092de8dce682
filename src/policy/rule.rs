//! The format of rule files. Its doc comments become the descriptions in `schemas/policy.json`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::pattern::Pattern;
use crate::shell::{Access, Program};
use crate::text::secrets::Credential;
use crate::text::{self, ID_RULE};

/// Ordered, so that the strictest is the maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No objection.
    #[default]
    Pass,
    /// A person decides.
    Ask,
    /// Refused.
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A rule file of agent-ops. Its name, without `.toml`, is its pack.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RuleFile {
    /// What the pack guards.
    pub description: String,
    /// Packs to switch off.
    pub disable: Vec<String>,
    /// New verdicts for rules, by id.
    pub verdicts: BTreeMap<String, Verdict>,
    pub rule: Vec<Rule>,
    /// Wrappers and other programs to see through.
    pub program: Vec<Program>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(deserialize_with = "id")]
    pub id: String,
    pub verdict: Verdict,
    /// Why the call is stopped.
    pub reason: String,
    /// What to do instead, where no entry of `match` has an `instead` that fits.
    pub alternative: String,
    /// The rule applies if any of these matches.
    #[serde(rename = "match", deserialize_with = "matchers")]
    pub matchers: Vec<Matcher>,
    #[serde(default)]
    pub examples: Examples,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Examples {
    /// Commands that the rule must match.
    #[serde(rename = "match")]
    pub matching: Vec<String>,
    /// Commands that it must not match.
    pub pass: Vec<String>,
}

/// Describes one kind of effect. Every key that is given must hold.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Matcher {
    /// A program and its subcommands, such as `"docker|podman volume rm"`. `**` skips any words.
    pub command: List<String>,
    /// Options that must all be present, each as `"-f|--force"` or `"--mode=PATTERN"`.
    pub flags: List<String>,
    /// Options of which none may be present.
    pub without: List<String>,
    /// Patterns, of which one must match an operand after the subcommands.
    pub operands: List<String>,
    /// `NAME=PATTERN`, of which one must match a variable that the command line exports.
    pub env: List<String>,
    /// `NAME=PATTERN`, of which none may match such a variable.
    #[serde(rename = "without-env")]
    pub without_env: List<String>,
    /// Only when the output is shown, rather than piped, saved or substituted.
    pub shown: bool,
    /// Only where this setting of git's is true, such as `"commit.gpgsign"`.
    #[serde(rename = "git-setting")]
    pub git_setting: Option<String>,
    /// Searched in the program and its arguments; beside `access`, in all the call's text.
    #[schemars(with = "Option<String>")]
    pub regex: Option<Pattern>,

    /// What happens to a path. With `paths` or `class` alone, any change.
    pub access: List<Access>,
    /// The kinds of path, of which one must apply.
    pub class: List<Class>,
    /// Globs, relative to the checkout or starting with `/` or `~/`.
    pub paths: List<String>,
    /// The least that the effect must reach.
    pub extent: Extent,
    /// Only a path that is already there.
    pub existing: bool,

    /// Patterns for a database statement, in lower case with single spaces.
    pub statement: List<String>,
    /// Operands, paths or statements that keep the rule from matching.
    pub except: List<String>,
    pub credential: Option<Credential>,
    pub behaviour: Option<Behaviour>,

    /// Patterns for the name of an MCP server. Beside another subject, only what such a server's tool does counts.
    pub server: List<String>,
    /// Patterns for the name of an MCP tool, in the same way.
    pub tool: List<String>,

    /// What to do instead, with placeholders such as `{path}`. The first that can be filled in, and is allowed, is shown.
    pub instead: List<String>,
}

/// One item or several.
#[derive(Debug, JsonSchema)]
#[schemars(with = "OneOrMany<T>", inline)]
pub(crate) struct List<T>(Vec<T>);

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(unused, reason = "only its schema is used")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

// By hand, because an untagged enum would hide which item is wrong and why.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, one: &str) -> Result<Vec<T>, E> {
                T::deserialize(de::value::StrDeserializer::new(one)).map(|one| vec![one])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, many: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(many))
            }
        }

        deserializer.deserialize_any(Visitor(std::marker::PhantomData)).map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Class {
    /// `/` and the operating system's folders.
    System,
    /// A disk or a partition.
    Device,
    /// The home folder itself.
    Home,
    /// A whole checkout, or a folder that holds one.
    Repository,
    /// A `.git` folder or anything in it.
    GitDir,
    /// Holds changes or new files that git has no copy of.
    Uncommitted,
    /// Holds tracked files with changes: the part of `uncommitted` that is not new.
    Modified,
    /// Holds files that git tracks.
    Tracked,
    /// In the checkout, with nothing that git tracks or would add: build output.
    Ignored,
    /// A temporary folder, a cache or build output outside the checkout.
    Temporary,
    /// Anything else outside the checkout.
    Outside,
    /// Depends on a value that only running the command would show.
    Unknown,
    /// A file of keys or passwords.
    Secret,
    /// A secret file whose values neither git nor the calling session could bring back.
    UnsavedSecret,
    /// Anything but one named file that is clean, or holds only the calling session's edits.
    OthersChanges,
    /// The copies that `undo` brings back, or a folder of ours that is read with them.
    History,
    /// The state of agent-ops.
    OwnState,
    /// The config and rules of agent-ops, and the files that hold its hooks.
    OwnConfig,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Extent {
    /// A single file.
    #[default]
    One,
    /// Whatever a pattern matches in a folder.
    Many,
    /// A folder with all that it holds.
    Tree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Behaviour {
    /// Text from the network is run as code.
    RunDownload,
    /// A function starts copies of itself without end.
    ForkBomb,
}

impl Matcher {
    pub(super) fn is_about_paths(&self) -> bool {
        !(self.access.is_empty() && self.class.is_empty() && self.paths.is_empty())
    }

    pub(super) fn is_about_commands(&self) -> bool {
        !self.command.is_empty() || (self.regex.is_some() && !self.is_about_paths() && !self.names_a_tool())
    }

    pub(super) fn names_a_tool(&self) -> bool {
        !(self.server.is_empty() && self.tool.is_empty())
    }

    /// Whether it describes an MCP call as a whole, and not one of the things that the call does.
    pub(super) fn is_about_tools(&self) -> bool {
        self.names_a_tool() && self.count_subjects() == 0
    }

    /// A matcher that mixes subjects, or has none, could never match; that must not pass in silence.
    fn fault(&self) -> Option<&'static str> {
        if self.count_subjects() != 1 && !self.is_about_tools() {
            Some(
                "a match needs exactly one subject: `command` or `regex`; `paths`, `class` or `access`; `statement`; `credential`; `behaviour`; or `server` or `tool`",
            )
        } else if self.qualifies_command() && !self.is_about_commands() {
            Some("`flags`, `without`, `operands`, `env`, `shown` and `git-setting` go with `command`")
        } else if self.command.iter().any(|command| command.trim().is_empty() || command.contains(" -")) {
            Some("`command` holds a program and its subcommands; put options in `flags`")
        } else if self.is_about_paths() && self.paths.iter().chain(self.except.iter()).any(|glob| glob.contains('{')) {
            Some("globs have no `{a,b}`; list each one")
        } else if self.options().any(|option| !option.starts_with('-') || option.contains(' ')) {
            Some(
                "each of `flags` and `without` is one option with its dashes, such as \"-f|--force\" or \"--env=prod\"",
            )
        } else {
            None
        }
    }

    fn count_subjects(&self) -> usize {
        let subjects = [
            self.is_about_commands(),
            self.is_about_paths(),
            !self.statement.is_empty(),
            self.credential.is_some(),
            self.behaviour.is_some(),
        ];
        subjects.into_iter().filter(|&is_given| is_given).count()
    }

    fn qualifies_command(&self) -> bool {
        self.shown
            || self.git_setting.is_some()
            || [&self.flags, &self.without, &self.operands, &self.env, &self.without_env]
                .iter()
                .any(|list| !list.is_empty())
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().chain(self.without.iter()).flat_map(|flag| flag.split('|'))
    }
}

fn id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let id = String::deserialize(deserializer)?;
    if text::is_id(&id) { Ok(id) } else { Err(de::Error::custom(format!("`{id}` is no id: {ID_RULE}"))) }
}

fn matchers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Matcher>, D::Error> {
    let matchers = Vec::<Matcher>::deserialize(deserializer)?;
    if matchers.is_empty() {
        return Err(de::Error::custom("`match` needs at least one entry"));
    }
    match matchers.iter().find_map(Matcher::fault) {
        Some(fault) => Err(de::Error::custom(fault)),
        None => Ok(matchers),
    }
}

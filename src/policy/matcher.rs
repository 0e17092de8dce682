//! Whether one matcher describes one effect.

use std::path::Path;

use super::paths::{Place, Scene};
use super::rule::{Behaviour, Class, Matcher};
use crate::git::Git;
use crate::shell::{self, Access, Action, Call, Effect};
use crate::text::{secrets, wildcard};

/// What a matcher may need beside the effect itself.
pub(super) struct Facts<'a> {
    pub scene: &'a Scene,
    /// The place of the effect's path, if it has one.
    pub place: Option<&'a Place<'a>>,
    /// The command line, or what a file tool writes.
    pub texts: &'a [&'a str],
}

impl Matcher {
    pub(super) fn matches(&self, effect: &Effect, facts: &Facts<'_>) -> bool {
        match &effect.action {
            Action::Run(call) => self.is_about_commands() && self.matches_call(call) && self.git_setting_is_on(effect),
            // What it would print is judged as a read.
            Action::Search(_) => false,
            Action::File(access, _) => {
                self.is_about_paths() && facts.place.is_some_and(|place| self.matches_path(*access, place, facts))
            }
            Action::Query { statement, .. } => {
                any_matches(&self.statement, statement)
                    && !any_matches(&self.except, statement)
                    && !facts.place.is_some_and(|database| database.is(Class::Temporary))
            }
            Action::RunDownload => self.behaviour == Some(Behaviour::RunDownload),
            Action::ForkBomb => self.behaviour == Some(Behaviour::ForkBomb),
            Action::Content { text, .. } => {
                self.credential.is_some_and(|wanted| secrets::find(text).any(|(kind, _)| kind == wanted))
            }
        }
    }

    fn matches_call(&self, call: &Call) -> bool {
        let operands_fit = |skipped: usize| {
            let mut own = call.operands[skipped..].iter().map(|operand| operand.word.text.as_str());
            !own.clone().any(|text| any_matches(&self.except, text))
                && (self.operands.is_empty() || own.any(|text| any_matches(&self.operands, text)))
        };
        let named = self.command.is_empty()
            || self.command.iter().filter_map(|command| subcommands(command, call)).any(operands_fit);
        named
            && self.flags.iter().all(|flag| has_flag(call, flag))
            && !self.without.iter().any(|flag| has_flag(call, flag))
            && (self.env.is_empty() || call.environment.iter().any(|entry| any_matches(&self.env, entry)))
            && (call.shown || !self.shown)
            && !call.is_inert()
            && !call.throwaway
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(&call.line()))
    }

    /// It asks git, so it comes after every other test.
    fn git_setting_is_on(&self, effect: &Effect) -> bool {
        self.git_setting.as_deref().is_none_or(|setting| {
            let git = Git::at(Path::new(&effect.dir.text));
            !effect.remote && git.text(&["config", "--type=bool", "--get", setting]).is_ok_and(|value| value == "true")
        })
    }

    fn matches_path(&self, access: Access, place: &Place<'_>, facts: &Facts<'_>) -> bool {
        let touches = |glob: &String| {
            let glob = Glob::new(glob, place, facts.scene);
            (glob.anywhere || place.is_near(glob.dir, glob.rest)) && place.touches(&glob.absolute())
        };
        // Classes come last: only they may have to ask git.
        (if self.access.is_empty() {
            access.changes_path()
        } else {
            self.access.contains(&access) || (access == Access::Replace && self.access.contains(&Access::Write))
        }) && place.extent() >= self.extent
            && (self.paths.is_empty() || self.paths.iter().any(touches))
            && (!self.existing || place.base().exists())
            && (self.class.is_empty() || self.class.iter().any(|&class| place.is(class)))
            && !self.except.iter().any(|glob| place.is_within(&Glob::new(glob, place, facts.scene).absolute()))
            && self.regex.as_ref().is_none_or(|regex| facts.texts.iter().any(|text| regex.is_match(text)))
    }
}

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::one_of(pattern, text))
}

fn has_flag(call: &Call, flag: &str) -> bool {
    flag.split('|').any(|choice| match choice.split_once('=') {
        Some((name, pattern)) => call
            .possible_values(name)
            .any(|value| wildcard::matches(&pattern.to_lowercase(), &value.text.to_lowercase())),
        None => call.has(choice),
    })
}

/// If `call` is `command`, how many of its operands that accounts for.
fn subcommands(command: &str, call: &Call) -> Option<usize> {
    let mut words = command.split_ascii_whitespace();
    let program = words.next()?;
    if !wildcard::one_of(program, &call.program) && shell::program_name(program) != call.program {
        return None;
    }
    let (mut at, mut skips) = (0, false);
    for word in words {
        if word == "**" {
            skips = true;
            continue;
        }
        while !wildcard::one_of(word, &call.operands.get(at)?.word.text) {
            at += (skips || call.operands[at].doubtful).then_some(1)?;
        }
        (at, skips) = (at + 1, false);
    }
    Some(at)
}

/// A rule's glob, and the folder that it starts from.
struct Glob<'a> {
    dir: &'a Path,
    rest: &'a str,
    /// As in `.gitignore`, one with no slash applies at any depth.
    anywhere: bool,
}

impl<'a> Glob<'a> {
    fn new(glob: &'a str, place: &'a Place<'_>, scene: &'a Scene) -> Self {
        let (dir, rest) = match glob.strip_prefix("~/") {
            Some(rest) => (scene.home.as_path(), rest),
            None if glob.starts_with('/') || glob.starts_with("**/") => (Path::new("/"), glob.trim_start_matches('/')),
            None => (place.checkout(), glob.trim_start_matches("./")),
        };
        Self { dir, rest, anywhere: !glob.trim_end_matches('/').contains('/') }
    }

    fn absolute(&self) -> String {
        let dir = self.dir.to_string_lossy().replace('[', "[[]");
        format!("{}/{}{}", dir.trim_end_matches('/'), if self.anywhere { "**/" } else { "" }, self.rest)
    }
}

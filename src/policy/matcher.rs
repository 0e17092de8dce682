//! Whether one matcher describes one effect.

use std::path::Path;

use super::paths::{ResolvedPath, Scene};
use super::rule::{Behaviour, Class, Matcher, Rule};
use crate::git::Git;
use crate::shell::mcp::McpCall;
use crate::shell::{self, Access, Action, Call, Effect, Operand};
use crate::text::{secrets, wildcard};

/// What a matcher may need beside the effect itself.
pub(super) struct MatchContext<'a> {
    pub scene: &'a Scene,
    /// The effect's path, if it has one.
    pub path: Option<&'a ResolvedPath<'a>>,
    /// The command line, or what a file tool writes.
    pub texts: &'a [&'a str],
    /// The MCP tool that has the effect, if one does.
    pub mcp_call: Option<&'a McpCall>,
}

impl Rule {
    pub(super) fn matches(&self, effect: &Effect, context: &MatchContext<'_>) -> bool {
        self.matchers.iter().any(|matcher| matcher.matches(effect, context))
    }
}

impl Matcher {
    pub(super) fn matches(&self, effect: &Effect, context: &MatchContext<'_>) -> bool {
        if self.names_a_tool() && !context.mcp_call.is_some_and(|call| call.name.matches(&self.server, &self.tool)) {
            return false;
        }
        match &effect.action {
            Action::Mcp(call) => {
                self.is_about_tools() && self.regex.as_ref().is_none_or(|regex| regex.is_match(&call.arguments))
            }
            Action::Run(call) => self.is_about_commands() && self.matches_call(call) && self.git_setting_is_on(effect),
            // What it would print is judged as a read.
            Action::Search(_) => false,
            Action::File(access, _) => {
                self.is_about_paths() && context.path.is_some_and(|path| self.matches_path(*access, path, context))
            }
            Action::Query { statement, .. } => {
                any_matches(&self.statement, statement)
                    && !any_matches(&self.except, statement)
                    && !context.path.is_some_and(|database| database.is(Class::Temporary))
            }
            Action::RunDownload => self.behaviour == Some(Behaviour::RunDownload),
            Action::ForkBomb => self.behaviour == Some(Behaviour::ForkBomb),
            Action::Content { text, .. } => {
                self.credential.is_some_and(|wanted| secrets::find(text).any(|(kind, _)| kind == wanted))
            }
        }
    }

    fn matches_call(&self, call: &Call) -> bool {
        self.names_command(call)
            && self.flags.iter().all(|flag| has_flag(call, flag))
            && !self.without.iter().any(|flag| has_flag(call, flag))
            && (self.env.is_empty() || call.environment.iter().any(|entry| any_matches(&self.env, entry)))
            && !call.environment.iter().any(|entry| any_matches(&self.without_env, entry))
            && (call.shown || !self.shown)
            && !call.is_inert()
            && !call.throwaway
            && self.regex.as_ref().is_none_or(|regex| regex.is_match(&call.line()))
    }

    fn names_command(&self, call: &Call) -> bool {
        let mut own_operands = self.command.iter().filter_map(|command| operands_after(command, call));
        self.command.is_empty() || own_operands.any(|operands| self.accepts_operands(operands))
    }

    /// The operands that follow the subcommands which it names.
    pub(super) fn operands_of<'c>(&self, call: &'c Call) -> Option<&'c [Operand]> {
        self.command.iter().find_map(|command| operands_after(command, call))
    }

    fn accepts_operands(&self, operands: &[Operand]) -> bool {
        !any_operand_matches(&self.except, operands)
            && (self.operands.is_empty() || any_operand_matches(&self.operands, operands))
    }

    /// It asks git, so it comes after every other test.
    fn git_setting_is_on(&self, effect: &Effect) -> bool {
        self.git_setting.as_deref().is_none_or(|setting| {
            let git = Git::at(Path::new(&effect.dir.text));
            !effect.remote && git.text(&["config", "--type=bool", "--get", setting]).is_ok_and(|value| value == "true")
        })
    }

    fn matches_path(&self, access: Access, path: &ResolvedPath<'_>, context: &MatchContext<'_>) -> bool {
        let scene = context.scene;
        // Cheap tests come first: classes may have to ask git.
        self.accepts_access(access)
            && path.extent() >= self.extent
            && (self.paths.is_empty()
                || self
                    .paths
                    .iter()
                    .any(|glob| path.may_touch(glob) && RuleGlob::new(glob, path, scene).is_touched(path)))
            && (!self.existing || path.base().exists())
            && (self.class.is_empty() || self.class.iter().any(|&class| path.is(class)))
            && !self.except.iter().any(|glob| path.is_within(&RuleGlob::new(glob, path, scene).absolute()))
            && self.regex.as_ref().is_none_or(|regex| context.texts.iter().any(|text| regex.is_match(text)))
    }

    fn accepts_access(&self, access: Access) -> bool {
        if self.access.is_empty() {
            return access.changes_path();
        }
        self.access.contains(&access) || (access == Access::Replace && self.access.contains(&Access::Write))
    }
}

fn any_operand_matches(patterns: &[String], operands: &[Operand]) -> bool {
    operands.iter().any(|operand| any_matches(patterns, &operand.word.text))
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

/// If `call` is `command`, the operands that follow its subcommands.
fn operands_after<'c>(command: &str, call: &'c Call) -> Option<&'c [Operand]> {
    let mut words = command.split_ascii_whitespace();
    let program = words.next()?;
    if !wildcard::one_of(program, &call.program) && shell::program_name(program) != call.program {
        return None;
    }
    let mut rest = call.operands.as_slice();
    let mut skips_any = false;
    for word in words {
        if word == "**" {
            skips_any = true;
            continue;
        }
        let at = rest.iter().position(|operand| wildcard::one_of(word, &operand.word.text))?;
        // An operand that may be an option's value does not hide the subcommand behind it.
        if !skips_any && !rest[..at].iter().all(|skipped| skipped.doubtful) {
            return None;
        }
        rest = &rest[at + 1..];
        skips_any = false;
    }
    Some(rest)
}

/// A rule's glob, and the folder that it starts from.
struct RuleGlob<'a> {
    dir: &'a Path,
    rest: &'a str,
    /// As in `.gitignore`, one with no slash applies at any depth.
    anywhere: bool,
}

impl<'a> RuleGlob<'a> {
    fn new(glob: &'a str, path: &'a ResolvedPath<'_>, scene: &'a Scene) -> Self {
        let (dir, rest) = match glob.strip_prefix("~/") {
            Some(rest) => (scene.home.as_path(), rest),
            None if glob.starts_with('/') || glob.starts_with("**/") => (Path::new("/"), glob.trim_start_matches('/')),
            None => (path.checkout(), glob.trim_start_matches("./")),
        };
        Self { dir, rest, anywhere: !glob.trim_end_matches('/').contains('/') }
    }

    fn is_touched(&self, path: &ResolvedPath<'_>) -> bool {
        (self.anywhere || path.is_near(self.dir, self.rest)) && path.touches(&self.absolute())
    }

    fn absolute(&self) -> String {
        let dir = self.dir.to_string_lossy().replace('[', "[[]");
        format!("{}/{}{}", dir.trim_end_matches('/'), if self.anywhere { "**/" } else { "" }, self.rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::FileTarget;

    #[test]
    fn the_test_of_names_rules_out_no_path_that_a_glob_touches() {
        let globs = [".git/hooks", "./.git", "~/.ssh", "~/.*rc", "/etc/x", "**/x", "x", "x/", "*.db", "b.db", "./"];
        let files = ["/h/repo/.git/hooks/a", "/h/repo/x", "/h/repo/a/x/b.db", "/h/.ssh/k", "/h/.arc", "/etc/x", "/h"];
        let scene = Scene::new(Path::new("/h/repo"), Path::new("/h"), None);
        let effect = Effect::of_tool(Action::ForkBomb, &scene.dir);
        for glob in globs {
            let mut touched = 0;
            for (file, recursive) in files.iter().flat_map(|file| [(file, false), (file, true)]) {
                let target = FileTarget { recursive, ..FileTarget::file(Path::new(file)) };
                let path = scene.resolve(Access::Delete, &target, &effect);
                if RuleGlob::new(glob, &path, &scene).is_touched(&path) {
                    assert!(path.may_touch(glob), "{glob} touches {file}");
                    touched += 1;
                }
            }
            assert!(touched > 0, "{glob}");
        }
    }
}

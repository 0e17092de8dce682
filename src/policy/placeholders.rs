//! Fills the placeholders of a matcher's `instead`, such as `{path}`, from the effect that it matched.

use std::path::{Path, PathBuf};

use super::paths::Scene;
use super::rule::Matcher;
use super::searches::secrets_printed_by;
use crate::fs::path;
use crate::git::Git;
use crate::shell::{self, Access, Action, Analysis, Call, Effect, Search};
use crate::text::secret_files::is_secret;
use crate::text::{self, quote};

/// A longer value would bury the advice.
const MAX_VALUE_BYTES: usize = 400;

pub(super) struct Case<'a> {
    pub effect: &'a Effect,
    pub matcher: &'a Matcher,
    pub analysis: &'a Analysis,
    pub scene: &'a Scene,
}

impl Case<'_> {
    /// `None` if a placeholder has no value in this case.
    pub(super) fn fill(&self, template: &str) -> Option<String> {
        let mut filled = String::new();
        let mut rest = template;
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}')?;
            filled += before;
            // The options that follow a command are its own, so they must come before any `--`.
            let adds_options = name == "command" && after.starts_with(" -");
            let (options, after) = after.split_at(after.find('`').filter(|_| adds_options).unwrap_or(0));
            let value = if options.is_empty() { self.value(name) } else { self.command_with(options.trim_start()) };
            filled += &value.filter(|value| can_be_shown(value))?;
            rest = after;
        }
        Some(filled + rest)
    }

    fn value(&self, name: &str) -> Option<String> {
        if let Some(options) = name.strip_prefix("command without ") {
            return self.command_without(&options.split(' ').collect::<Vec<_>>());
        }
        match name {
            "command" => self.command_without(&[]),
            // Typed here, the advice would act on this machine.
            _ if self.effect.remote => None,
            "program" => Some(self.call()?.program.clone()),
            "url" => self.url(),
            "operands" => self.operands(),
            "git" => Some(self.git()),
            "branch" => Git::at(Path::new(&self.effect.dir.text)).branch().ok()?.map(|name| quote(&name).into_owned()),
            "path" if self.search().is_none() => Some(self.shown(self.path()?)),
            "settings-path" => self.path().filter(|file| holds_settings(file)).map(|file| self.shown(file)),
            "spare-path" => self.spare_path().map(|spare| self.shown(&spare)),
            "set-aside" => self.set_aside(),
            "appender" => Some(self.appender().into()),
            "sample" => self.sample(),
            "table" => self.table(),
            "exclusion" => self.exclusion(),
            "exclusion-options" => self.exclusion_options(),
            "secrets" => Some(self.secret_names()?.join(", ")),
            "negated-glob" => self.negated_glob(),
            _ => None,
        }
    }

    fn effects_of_same_command(&self) -> impl Iterator<Item = &Effect> {
        self.analysis.effects.iter().filter(|other| other.span == self.effect.span && other.place == self.effect.place)
    }

    /// The program that matched, or the one that touches the path. Typed here, another machine's would act on this one.
    fn call(&self) -> Option<&Call> {
        let mut latest = None;
        for other in self.effects_of_same_command() {
            match (&other.action, &self.effect.action) {
                (_, Action::Run(_)) => latest = Some(self.effect),
                (Action::Run(_), _) => latest = Some(other),
                (Action::File(_, one), Action::File(_, matched)) if one == matched => break,
                (Action::Search(_), Action::File(Access::Read, _)) => break,
                _ => {}
            }
        }
        match &latest.filter(|effect| !effect.remote)?.action {
            Action::Run(call) => Some(call),
            _ => None,
        }
    }

    fn command_without(&self, options: &[&str]) -> Option<String> {
        let call = self.call()?;
        Some(self.start_of(call) + &arguments_without(call, options))
    }

    fn command_with(&self, options: &str) -> Option<String> {
        let call = self.call()?;
        Some(with_options(call, options, &self.start_of(call)))
    }

    /// All that comes before a call's arguments: the way to its folder, and its program behind any that bundles it.
    fn start_of(&self, call: &Call) -> String {
        // With an option such as `-C`, the command goes to its folder by itself.
        let folder = if call.changes_folder() { String::new() } else { self.in_its_folder() };
        let umbrella = self.effects_of_same_command().find_map(|effect| match &effect.action {
            Action::Run(outer) if outer.bundles(call) => Some(outer),
            _ => None,
        });
        let Some(umbrella) = umbrella else { return folder + &call.program };
        let own = &umbrella.arguments[..umbrella.arguments.len() - call.arguments.len()];
        format!("{folder}{} {}", umbrella.program, own.iter().map(written).collect::<Vec<_>>().join(" "))
    }

    /// A `+` forces a refspec, and is no part of its name. One that starts with `-` would turn into an option.
    fn operands(&self) -> Option<String> {
        let operands = self.matcher.operands_of(self.call()?)?;
        if operands.iter().any(|operand| operand.word.text.starts_with('-')) {
            return None;
        }
        let words: Vec<_> = operands.iter().map(|operand| quote(operand.word.text.trim_start_matches('+'))).collect();
        Some(words.join(" "))
    }

    /// The first address that a program on the line is given.
    fn url(&self) -> Option<String> {
        let calls = self.analysis.effects.iter().filter_map(|effect| match &effect.action {
            Action::Run(call) => Some(call),
            _ => None,
        });
        let mut operands = calls.flat_map(|call| call.operand_texts());
        operands.find(|text| text.starts_with("http") && text.contains("://")).map(|url| quote(url).into_owned())
    }

    /// Git, aimed at the folder in which the call ran it.
    fn git(&self) -> String {
        let dir = path::normalise(Path::new(&self.effect.dir.text));
        if dir == path::normalise(&self.scene.dir) { "git".into() } else { format!("git -C {}", self.shown(&dir)) }
    }

    fn path(&self) -> Option<&Path> {
        let Action::File(access, target) = &self.effect.action else { return None };
        // A reader takes a quoted pattern for a file's name.
        let is_pattern = *access == Access::Read && target.path.glob;
        (shell::is_known(&target.path.text) && !is_pattern).then(|| Path::new(&target.path.text))
    }

    /// As one word of a command that starts where the call does.
    fn shown(&self, file: &Path) -> String {
        let shown = path::shown(&path::normalise(file), &self.scene.dir);
        match shown.chars().next() {
            None => ".".into(),
            Some('-') => quote(&format!("./{shown}")).into_owned(),
            Some(_) => quote(&shown).into_owned(),
        }
    }

    /// A name for a copy that nothing has yet. A secret file's copy gets one that is still known for secret.
    fn spare_path(&self) -> Option<PathBuf> {
        let file = self.path().filter(|file| file.exists())?;
        let numbered = (2..10).map(|number| format!(".{number}.bak"));
        let mut names = [".bak".to_owned()].into_iter().chain(numbered).map(|mark| self.marked(file, &mark));
        names.find(|name| !name.exists())
    }

    /// `.env.bak`, but `prod.bak.env`.
    fn marked(&self, file: &Path, mark: &str) -> PathBuf {
        let at_the_end = with_ending(file, mark);
        let Some(extension) = file.extension().filter(|_| !is_secret(&at_the_end, &self.scene.home, false)) else {
            return at_the_end;
        };
        let inside = with_ending(&file.with_extension(""), &format!("{mark}.{}", extension.display()));
        if is_secret(&inside, &self.scene.home, false) { inside } else { at_the_end }
    }

    /// The command that moves the path to its spare name. If git ignores the one, it is first made to ignore the other.
    fn set_aside(&self) -> Option<String> {
        let file = path::normalise(self.path()?);
        let spare = path::normalise(&self.spare_path()?);
        let moving = format!("mv {} {}", self.shown(&file), self.shown(&spare));
        let ignored = Git::at(file.parent()?).ignored_among(&[file.file_name()?.into(), spare.file_name()?.into()]);
        if !ignored.is_ok_and(|names| matches!(&names[..], [only] if file.ends_with(only))) {
            return Some(moving);
        }
        let list = self.shown(&self.scene.checkout_of(&file).join(".gitignore"));
        // The list may lack its last line break.
        Some(format!("printf '\\n%s\\n' {} >> {list} && {moving}", quote(spare.file_name()?.to_str()?)))
    }

    /// What adds to a file for this caller. A tool that writes files has no `>>`.
    fn appender(&self) -> &'static str {
        let is_shell = self.analysis.effects.iter().any(|effect| matches!(effect.action, Action::Run(_)));
        if is_shell { ">>" } else { "a tool that appends, or a shell command" }
    }

    /// A file beside a secret one that has its names without their values.
    fn sample(&self) -> Option<String> {
        let file = self.path()?;
        let mut names = [".example", ".sample", ".template", ".dist"].into_iter().map(|end| with_ending(file, end));
        names.find(|name| name.is_file()).map(|name| self.shown(&name))
    }

    fn table(&self) -> Option<String> {
        const KEYWORDS: &str = "drop alter truncate delete update from table database schema if exists only public";
        let Action::Query { statement, .. } = &self.effect.action else { return None };
        let mut words = statement.split(' ').skip_while(|word| KEYWORDS.split(' ').any(|keyword| keyword == *word));
        words.next().filter(|name| name.starts_with(char::is_alphabetic)).map(str::to_owned)
    }

    /// The search that reads the path, where it is one that the search came upon.
    fn search(&self) -> Option<&Search> {
        let Action::File(Access::Read, target) = &self.effect.action else { return None };
        self.effects_of_same_command().find_map(|other| match &other.action {
            Action::Search(search) if !search.roots.contains(&target.path) && !target.path.glob => Some(&**search),
            _ => None,
        })
    }

    fn secret_names(&self) -> Option<Vec<String>> {
        let files = secrets_printed_by(self.search()?, &self.scene.home);
        let mut names: Vec<_> = files.iter().filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect();
        names.sort();
        names.dedup();
        Some(names)
    }

    /// For a harness's own search tool, which takes ripgrep's globs.
    fn negated_glob(&self) -> Option<String> {
        match &self.secret_names()?[..] {
            [name] => Some(format!("!{name}")),
            names => Some(format!("!{{{}}}", names.join(","))),
        }
    }

    /// The search as it was written, with those options. One over what `find` hands on cannot be written out.
    fn exclusion(&self) -> Option<String> {
        let call = self.call()?;
        let is_given_a_listing = call.arguments.iter().any(|word| word.glob && word.text.contains("/**/"));
        let options = self.exclusion_options().filter(|_| !is_given_a_listing)?;
        Some(with_options(call, &options, &(self.in_its_folder() + &call.program)))
    }

    /// The options that leave out each secret file that the search would print.
    fn exclusion_options(&self) -> Option<String> {
        let call = self.call()?;
        let names = self.secret_names()?;
        let options: Vec<String> = match call.program.as_str() {
            "grep" | "egrep" | "fgrep" | "rgrep" => {
                names.iter().map(|name| format!("--exclude={}", quote(name))).collect()
            }
            "rg" => names.iter().map(|name| format!("-g {}", quote(&format!("!{name}")))).collect(),
            "ag" => names.iter().map(|name| format!("--ignore {}", quote(name))).collect(),
            "ack" => names.iter().map(|name| format!("--ignore-file=is:{}", quote(name))).collect(),
            "git" => vec!["--exclude-standard".into()],
            _ => return None,
        };
        Some(options.join(" "))
    }

    /// What must come before a command for it to run where the call ran it.
    fn in_its_folder(&self) -> String {
        let dir = path::normalise(Path::new(&self.effect.dir.text));
        if dir == path::normalise(&self.scene.dir) { String::new() } else { format!("cd {} && ", self.shown(&dir)) }
    }
}

fn can_be_shown(value: &str) -> bool {
    !value.is_empty()
        && value.len() <= MAX_VALUE_BYTES
        && shell::is_known(value)
        && !value.contains(|letter| letter == '`' || letter == '\n' || text::is_unprintable(letter))
}

/// Whether its lines are `NAME=value`. Of a key, `cut` would print every line.
fn holds_settings(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').any(|word| word == "env") && file.is_file()
}

fn with_ending(file: &Path, ending: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// The options come after the call's own, since of two filters the later one counts. Git wants them before its pattern.
fn with_options(call: &Call, options: &str, start: &str) -> String {
    let mut words: Vec<String> = call.arguments.iter().map(written).collect();
    let at = match call.program.as_str() {
        "git" if call.operand_texts().next() == Some("grep") => {
            words.iter().position(|word| word == "grep").map(|at| at + 1)
        }
        _ => words.iter().position(|word| word == "--"),
    };
    words.insert(at.unwrap_or(words.len()), options.to_owned());
    format!("{start} {}", words.join(" "))
}

/// Each with a space before it.
fn arguments_without(call: &Call, options: &[&str]) -> String {
    let mut words = vec![String::new()];
    for argument in &call.arguments {
        let text = argument.text.as_str();
        let is_cluster = text.strip_prefix('-').is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphabetic()));
        if options.contains(&text) {
            continue;
        }
        if is_cluster {
            words.push(text.chars().filter(|letter| !options.contains(&&*format!("-{letter}"))).collect());
        } else {
            words.push(written(argument));
        }
    }
    words.join(" ")
}

/// A pattern stays one, and an option needs no quotes for its `=`.
fn written(word: &shell::Word) -> String {
    let is_plain = word.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=./:,".contains(&byte));
    if word.glob || (is_plain && !word.text.is_empty()) { word.text.clone() } else { quote(&word.text).into_owned() }
}

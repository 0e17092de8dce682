//! `completions` and `man`, and the examples in each command's help. All come from the one definition of the commands.

use clap::{Arg, Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::Cli;
use super::output::Report;
use crate::harness::Harness;
use crate::outcome::Success;

/// One to a line. Each shows under the command that it runs, and the first few under that command's group.
const EXAMPLES: &str = include_str!("examples.txt");
const MAX_EXAMPLES: usize = 3;

/// The command line, with its examples.
pub(crate) fn definition() -> Command {
    with_examples(Cli::command(), "agent-ops")
}

fn with_examples(command: Command, path: &str) -> Command {
    let is_own = |line: &&str| line.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let examples: Vec<_> = EXAMPLES.lines().filter(is_own).take(MAX_EXAMPLES).collect();
    let heading = if examples.len() == 1 { "Example" } else { "Examples" };
    command.after_help(format!("{heading}:\n  {}", examples.join("\n  "))).mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, &path)
    })
}

#[derive(Args)]
pub(super) struct Completions {
    /// The shell that will read them
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Report {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_harnesses(definition()), "agent-ops", &mut script);
        // For Bash, the generator spells a program's hyphen in two ways, so that no subcommand would complete.
        printed(String::from_utf8_lossy(&script).replace("agent__subcmd__ops", "agent__ops").as_bytes())
    }
}

/// These options take more spellings than they offer, so the parser does not list their values.
fn with_harnesses(command: Command) -> Command {
    let offer = |argument: Arg| match argument.get_long() {
        Some("harness" | "review-target" | "host" | "target") => {
            argument.value_parser(Harness::all().iter().map(|harness| harness.id).collect::<Vec<_>>())
        }
        _ => argument,
    };
    command.mut_args(offer).mut_subcommands(with_harnesses)
}

/// One page, with a section for each command.
pub(super) fn man() -> Report {
    let (top, mut page) = (definition(), Vec::new());
    let man = Man::new(top.clone());
    // Writing to memory cannot fail.
    let _ = man.render_title(&mut page).and(man.render_name_section(&mut page));
    let mut page = String::from_utf8_lossy(&page).into_owned() + &section(&top, "agent-ops", "SYNOPSIS");
    page += ".SH \"EXIT STATUS\"\n0 is success, 1 a failed check or a refusal, and 2 a usage error or work that could not run.\n\
        .SH FILES\n.TP\n\\&.agent\\-ops/\nThe repository's config, rules and state.\n.TP\n~/.agent\\-ops/\nYour own config and trust.\n";
    printed(page.as_bytes())
}

/// A command, and then each one below it.
fn section(command: &Command, path: &str, title: &str) -> String {
    let (mut alone, mut options) = (command.clone().bin_name(path).disable_help_flag(true), Vec::new());
    let escaped = |text: &str| text.replace('\\', "\\e").replace('-', "\\-");
    let (usage, about) = (alone.render_usage().to_string(), command.get_about().unwrap_or_default().to_string());
    let _ = Man::new(alone).render_options_section(&mut options);
    let own = format!(
        ".SH \"{title}\"\n.nf\n{}\n.fi\n.PP\n{}.\n{}.PP\n.nf\n{}\n.fi\n",
        escaped(&usage),
        escaped(&about),
        String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", ""),
        escaped(&command.get_after_help().unwrap_or_default().to_string())
    );
    command.get_subcommands().filter(|inner| !inner.is_hide_set()).fold(own, |page, inner| {
        let path = format!("{path} {}", inner.get_name());
        page + &section(inner, &path, &path.to_uppercase())
    })
}

fn printed(bytes: &[u8]) -> Report {
    let text = String::from_utf8_lossy(bytes);
    Report::new(Success::Manual, json!({"text": text}), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        let mut waiting = vec![definition()];
        while let Some(command) = waiting.pop() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(command.is_hide_set() || help.contains("agent-ops"), "{} has no example", command.get_name());
            for argument in command.get_arguments().filter(|argument| !argument.is_hide_set() && !command.is_hide_set())
            {
                assert!(argument.get_help().is_some(), "{} does not explain {}", command.get_name(), argument.get_id());
            }
            waiting.extend(command.get_subcommands().cloned());
        }
        for example in EXAMPLES.lines() {
            let words = shlex::split(example).unwrap().into_iter().filter(|word| !word.starts_with(['<', '>']));
            definition().try_get_matches_from(words).unwrap_or_else(|fault| panic!("{example}: {fault}"));
        }
    }
}

//! `completions` and `man`, and the examples in each command's help. All come from the one definition of the commands.

use std::io;

use clap::{Arg, Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::output::Report;
use crate::harness::Harness;
use crate::outcome::Success;

/// One to a line. Each shows under the command that it runs, and the first few under that command's group.
const EXAMPLES: &str = include_str!("examples.txt");
const MAX_EXAMPLES: usize = 3;

/// `path` is the words that run `command`.
pub(super) fn with_examples(command: Command, path: &str) -> Command {
    let examples: Vec<_> = EXAMPLES.lines().filter(|line| runs(line, path)).take(MAX_EXAMPLES).collect();
    let heading = if examples.len() == 1 { "Example" } else { "Examples" };
    command.after_help(format!("{heading}:\n  {}", examples.join("\n  "))).mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, &path)
    })
}

fn runs(example: &str, path: &str) -> bool {
    example.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

#[derive(Args)]
pub(super) struct Completions {
    /// The shell that will read them
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, definition: Command) -> Report {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_harnesses(definition), "agent-ops", &mut script);
        // For Bash, the generator spells a program's hyphen in two ways, so that no subcommand would complete.
        printed(&String::from_utf8_lossy(&script).replace("agent__subcmd__ops", "agent__ops"))
    }
}

/// These options take more spellings than they offer, so the parser does not list their values.
fn with_harnesses(command: Command) -> Command {
    command.mut_args(offer_harnesses).mut_subcommands(with_harnesses)
}

fn offer_harnesses(argument: Arg) -> Arg {
    match argument.get_long() {
        Some("harness" | "review-target" | "host" | "target") => {
            argument.value_parser(Harness::all().iter().map(|harness| harness.id).collect::<Vec<_>>())
        }
        _ => argument,
    }
}

/// One page, with a section for each command.
pub(super) fn man(definition: &Command) -> Report {
    let man = Man::new(definition.clone());
    let mut page = roff(|out| man.render_title(out).and(man.render_name_section(out)));
    page += &section(definition, "agent-ops", "SYNOPSIS");
    page += ".SH \"EXIT STATUS\"\n0 is success, 1 a failed check or a refusal, and 2 a usage error or work that could not run.\n\
        .SH FILES\n.TP\n\\&.agent\\-ops/\nThe repository's config, rules and state.\n.TP\n~/.agent\\-ops/\nYour own config and trust.\n";
    printed(&page)
}

/// A command, and then each one below it.
fn section(command: &Command, path: &str, title: &str) -> String {
    let mut alone = command.clone().bin_name(path).disable_help_flag(true);
    let usage = escaped(&alone.render_usage().to_string());
    let about = escaped(&command.get_about().unwrap_or_default().to_string());
    let options = roff(|out| Man::new(alone).render_options_section(out)).replace(".SH OPTIONS\n", "");
    let examples = escaped(&command.get_after_help().unwrap_or_default().to_string());
    let mut page = format!(".SH \"{title}\"\n.nf\n{usage}\n.fi\n.PP\n{about}.\n{options}.PP\n.nf\n{examples}\n.fi\n");
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        let path = format!("{path} {}", inner.get_name());
        page += &section(inner, &path, &path.to_uppercase());
    }
    page
}

fn roff(render: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    render(&mut bytes).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-")
}

fn printed(text: &str) -> Report {
    Report::new(Success::Manual, json!({"text": text}), text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::definition;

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

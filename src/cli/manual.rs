//! `completions` and `man`, and the examples in each command's help. All come from the one definition of the commands.

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::Cli;
use super::output::Report;
use crate::error::Code;

/// One to a line. Each shows under the command that it runs, and the first few under that command's group.
const EXAMPLES: &str = include_str!("examples.txt");
const MAX_EXAMPLES: usize = 3;

/// The command line, with its examples.
pub fn definition() -> Command {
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
        clap_complete::generate(self.shell, &mut definition(), "agent-ops", &mut script);
        // For Bash, the generator spells a program's hyphen in two ways, so that no subcommand would complete.
        printed(String::from_utf8_lossy(&script).replace("agent__subcmd__ops", "agent__ops").as_bytes())
    }
}

/// One page, with a section for each command.
pub(super) fn man() -> Report {
    let (top, mut page) = (definition(), Vec::new());
    let man = Man::new(top.clone().disable_help_subcommand(true));
    // Writing to memory cannot fail.
    let _ = man.render_title(&mut page).and(man.render_name_section(&mut page)).and(describe(&man, &mut page));
    top.get_subcommands().for_each(|command| section(command, "agent-ops", &mut page));
    printed(&page)
}

fn section(command: &Command, above: &str, page: &mut Vec<u8>) {
    if command.is_hide_set() {
        return;
    }
    let (path, mut body) = (format!("{above} {}", command.get_name()), Vec::new());
    let _ = describe(&Man::new(command.clone().bin_name(&path).disable_help_flag(true)), &mut body);
    page.extend(format!(".SH \"{}\"\n", path.to_uppercase()).bytes());
    page.extend(String::from_utf8_lossy(&body).replace(".SH ", ".SS ").bytes());
    command.get_subcommands().for_each(|inner| section(inner, &path, page));
}

fn describe(man: &Man, page: &mut Vec<u8>) -> std::io::Result<()> {
    let mut text = Vec::new();
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    man.render_extra_section(&mut text)?;
    page.extend(
        String::from_utf8_lossy(&text).replace(".SH EXTRA\n", ".PP\n").replace(".SH OPTIONS\n.PP", ".PP").bytes(),
    );
    Ok(())
}

fn printed(bytes: &[u8]) -> Report {
    let text = String::from_utf8_lossy(bytes);
    Report::new(Code::Manual, json!({"text": text}), text)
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

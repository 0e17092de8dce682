//! Proposes verifiers for a Ruby project.

use super::proposals::{CheckKind, Proposals, counting, verifier};
use super::top_folder::TopFolder;

const GEM_LISTS: [&str; 2] = ["Gemfile", "Gemfile.lock"];

pub(super) fn propose(top: TopFolder<'_>, proposals: &mut Proposals) {
    let bundler = if top.has("Gemfile") { "bundle exec " } else { "" };
    if top.has_any(&[".rspec", "spec/spec_helper.rb"]) || (top.has("spec") && top.mentions(&GEM_LISTS, "rspec")) {
        proposals.tests.push(counting("rspec", &format!("{bundler}rspec")));
    }
    if top.has(".rubocop.yml") {
        // Bundler starts only the gems that it knows.
        let bundler = if top.mentions(&GEM_LISTS, "rubocop") { bundler } else { "" };
        proposals.add_tool(CheckKind::Lint, "rubocop", verifier("rubocop", &format!("{bundler}rubocop")));
    }
}

//! Calls to shell functions.

use super::state::{Function, Stdout, Walker};
use super::truth::Truth;
use crate::shell::syntax::Node;
use crate::shell::{Action, Word};

impl Walker<'_> {
    /// `None` if this line defined no function of that name. A function that calls itself is followed once.
    pub(super) fn call_function(&mut self, arguments: &[Word], input: &Word) -> Option<Word> {
        let name = &arguments[0].text;
        let function = self.functions.get(name)?.clone();
        if self.running.contains(name) {
            if self.frame.stdout == Stdout::Captured && calls_itself_twice(&function.body, name) {
                self.emit(Action::ForkBomb);
            }
            return Some(Word::unknown());
        }
        // A sourced file may wrap a program in a way that we cannot follow, so a typed command also counts as itself.
        if function.place.is_some() && !self.is_in_script() {
            self.launch(arguments.to_vec(), input);
        }
        let outer = self.variables.get("@").cloned();
        self.set_positional(&arguments[1..]);
        self.running.push(name.clone());
        let output = self.nested(|walker| walker.function_body(function, input));
        self.come_back();
        self.running.pop();
        self.variables.replace("@", outer);
        if !self.is_in_script() {
            self.status = Truth::Unknown;
        }
        Some(output)
    }

    fn function_body(&mut self, function: Function, input: &Word) -> Word {
        // The offsets in its body count from the start of the text that defined it.
        if function.place.is_some() {
            self.frame.place = function.place;
            self.frame.pinned = function.pinned;
        } else {
            self.frame.pinned |= self.is_in_script() || function.pinned;
        }
        let first_local = self.hidden.len();
        let returns_before = self.passed_returns;
        let output = self.node(&function.body, input);
        // An earlier `return` may have given another status.
        if std::mem::replace(&mut self.passed_returns, returns_before) > returns_before {
            self.status = Truth::Unknown;
        }
        for (name, values) in self.hidden.split_off(first_local).into_iter().rev() {
            self.variables.replace(&name, values);
        }
        output
    }
}

fn calls_itself_twice(node: &Node, name: &str) -> bool {
    match node {
        Node::Pipeline(stages) => stages.iter().filter(|stage| stage.program() == Some(name)).count() > 1,
        Node::Subshell(body) | Node::Job(body) => calls_itself_twice(body, name),
        Node::Sequence(nodes) => nodes.iter().any(|node| calls_itself_twice(node, name)),
        _ => false,
    }
}

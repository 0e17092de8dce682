//! Follows `&&`, `||`, `if`, `case` and loops.
//!
//! One script often serves several purposes, and its arguments choose among them. So in a script, a branch that is known
//! not to run is left out, and so is what follows an `exit`. Any other branch is followed.

use std::ops::Range;

use super::state::{Jump, Walker};
use super::truth::Truth;
use crate::shell::Word;
use crate::shell::syntax::{Arm, Branch, Node, Text};

/// Enough for a loop that takes a script's arguments one by one.
const MAX_ROUNDS: usize = 32;

impl Walker<'_> {
    /// Runs `work` as a branch, after which each variable may have its old value or its new one.
    /// The `exit` of a likely branch counts, just as an unlikely branch is left out.
    fn maybe(&mut self, runs: Truth, work: impl FnOnce(&mut Self) -> Word) -> Word {
        let mark = self.variables.mark();
        let first_effect = self.effects.len();
        let output = work(self);
        let changed = self.variables.merge(mark);
        if self.is_in_script() {
            for name in &changed {
                self.variables.doubt_emptiness(name);
            }
        }
        if runs.not().may_hold() {
            self.carry_on();
            self.stop_counting_on(first_effect..self.effects.len());
        }
        output
    }

    /// From here on, the script runs whether or not these effects came about.
    pub(super) fn stop_counting_on(&mut self, effects: Range<usize>) {
        let end = self.effects.len();
        for (at, effect) in self.effects.iter_mut().enumerate().take(effects.end).skip(effects.start) {
            effect.holds_for.get_or_insert(end - at - 1);
        }
    }

    /// After a branch that may not have run, its `exit` or `return` does not count.
    fn carry_on(&mut self) {
        self.passed_returns += usize::from(self.jump.take() == Some(Jump::Return));
    }

    /// Runs a body as surely as its condition holds.
    fn guarded(&mut self, condition: Truth, body: &Node, input: &Word) -> Word {
        if condition == Truth::True {
            self.node(body, input)
        } else if condition.may_hold() {
            self.maybe(condition, |walker| walker.node(body, input))
        } else {
            Word::default()
        }
    }

    /// Commands are taken to succeed, except a test: what follows it may not run.
    pub(super) fn chain(&mut self, nodes: &[Node], input: &Word) -> Word {
        let Some((first, rest)) = nodes.split_first() else { return Word::default() };
        let output = self.link(first, !rest.is_empty(), input);
        let later = if is_test(first) && self.status != Truth::True {
            self.maybe(self.status, |walker| walker.later_links(rest, input))
        } else {
            self.later_links(rest, input)
        };
        Word::concatenate([output, later])
    }

    fn later_links(&mut self, nodes: &[Node], input: &Word) -> Word {
        let mut outputs = Vec::new();
        let mut so_far = self.status;
        for (n, node) in nodes.iter().enumerate() {
            if !so_far.may_hold() || self.jump.is_some() {
                break;
            }
            outputs.push(self.link(node, n + 1 < nodes.len(), input));
            if so_far.not().may_hold() {
                self.carry_on();
            }
            so_far = so_far.and(self.status);
        }
        self.status = so_far;
        Word::concatenate(outputs)
    }

    fn link(&mut self, node: &Node, is_checked: bool, input: &Word) -> Word {
        self.framed(|walker| {
            walker.frame.checked |= is_checked;
            walker.node(node, input)
        })
    }

    pub(super) fn alternatives(&mut self, nodes: &[Node], input: &Word) -> Word {
        let mut outputs = Vec::new();
        let mut so_far = Truth::False;
        let first_effect = self.effects.len();
        let mut gives_up = false;
        let tests_outside = self.secrets.tests_so_far();
        for (n, node) in nodes.iter().enumerate() {
            let earlier_tests = self.secrets.tests_so_far();
            let exits_before = self.exits_met;
            outputs.push(self.framed(|walker| {
                walker.frame.checked |= n + 1 < nodes.len();
                walker.guarded(so_far.not(), node, input)
            }));
            gives_up = n == 0 || self.exits_met > exits_before;
            // The next one runs if this one failed.
            self.secrets.reverse_tests_since(earlier_tests);
            so_far = so_far.or(self.status);
            if !so_far.not().may_hold() || self.jump.is_some() {
                break;
            }
        }
        if !gives_up {
            self.stop_counting_on(first_effect..self.effects.len());
        }
        self.secrets.reverse_tests_since(tests_outside);
        self.status = so_far;
        Word::concatenate(outputs)
    }

    /// `! command`
    pub(super) fn negation(&mut self, body: &Node, input: &Word) -> Word {
        let tests_outside = self.secrets.tests_so_far();
        let output = self.node(body, input);
        self.secrets.reverse_tests_since(tests_outside);
        self.status = self.status.not();
        output
    }

    pub(super) fn if_statement(&mut self, branches: &[Branch], input: &Word) -> Word {
        let mut outputs = Vec::new();
        let mut is_reached = Truth::True;
        let tests_outside = self.secrets.tests_so_far();
        let exits_before = self.exits_met;
        let mut conditions = Vec::new();
        for Branch { condition, body } in branches {
            let earlier_tests = self.secrets.tests_so_far();
            let mut holds = Truth::True;
            if let Some(condition) = condition {
                let first_effect = self.effects.len();
                outputs.push(self.guarded(is_reached, condition, input));
                conditions.push(first_effect..self.effects.len());
                holds = self.status;
            }
            let tests_with_condition = self.secrets.tests_so_far();
            outputs.push(self.guarded(is_reached.and(holds), body, input));
            self.secrets.forget_tests_since(tests_with_condition);
            self.secrets.reverse_tests_since(earlier_tests);
            is_reached = is_reached.and(holds.not());
            if !is_reached.may_hold() || self.jump.is_some() {
                break;
            }
        }
        if self.exits_met == exits_before {
            for effects in conditions {
                self.stop_counting_on(effects);
            }
        }
        self.secrets.forget_tests_since(tests_outside);
        self.forget_status();
        Word::concatenate(outputs)
    }

    pub(super) fn case_statement(&mut self, value: &Text, arms: &[Arm], input: &Word) -> Word {
        let value = self.test_word(value);
        let mut outputs = Vec::new();
        let mut is_reached = Truth::True;
        let mut falls_in = Truth::False;
        for Arm { patterns, body, falls_through } in arms {
            let fits = self.fits(&value, patterns);
            let runs = is_reached.and(fits).or(falls_in);
            outputs.push(self.guarded(runs, body, input));
            if *falls_through {
                falls_in = runs.and(Truth::Unknown);
            } else {
                falls_in = Truth::False;
                is_reached = is_reached.and(fits.not());
            }
            if self.jump.is_some() {
                break;
            }
        }
        self.forget_status();
        Word::concatenate(outputs)
    }

    /// The body runs once, with all the items as its variable's possible values.
    pub(super) fn for_loop(&mut self, name: &str, items: &[Text], body: &Node, input: &Word) -> Word {
        let values: Vec<_> = items.iter().flat_map(|item| self.every_field(item)).collect();
        if self.is_in_script() && values.iter().all(|value| value.text.is_empty()) {
            return Word::default();
        }
        self.variables.set_any(name, values);
        let output = self.node(body, input);
        self.jump.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
        self.forget_status();
        output
    }

    /// The body runs once, and again for as long as it surely moves on through the script's arguments.
    pub(super) fn while_loop(&mut self, condition: &Node, body: &Node, input: &Word) -> Word {
        let mut outputs = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let arguments = self.variables.first("@");
            outputs.push(self.node(condition, input));
            let holds = self.status;
            outputs.push(self.guarded(holds, body, input));
            self.jump.take_if(|jump| *jump == Jump::Continue);
            if holds != Truth::True || self.jump.is_some() || self.variables.first("@") == arguments {
                break;
            }
        }
        self.jump.take_if(|jump| *jump == Jump::Break);
        self.forget_status();
        Word::concatenate(outputs)
    }

    /// A `return` keeps the status that it gave.
    fn forget_status(&mut self) {
        if self.jump.is_none() {
            self.status = Truth::Unknown;
        }
    }

    /// `exit` and its kin.
    pub(super) fn leave(&mut self, jump: Jump) {
        if self.is_in_script() {
            self.exits_met += usize::from(matches!(jump, Jump::Exit | Jump::Return));
            self.jump = Some(jump);
        }
    }

    /// Ends a function or a sourced file. A typed line is read to its end, whatever those did.
    pub(super) fn come_back(&mut self) {
        if self.jump != Some(Jump::Exit) || !self.is_in_script() {
            self.jump = None;
        }
    }
}

fn is_test(node: &Node) -> bool {
    match node {
        Node::Not(inner) => is_test(inner),
        Node::Test(_) | Node::Arithmetic(_) => true,
        _ => matches!(node.program(), Some("test" | "false")),
    }
}

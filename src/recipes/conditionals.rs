//! Follows make's `ifeq`, `ifdef` and their kin. A variable that nothing sets is taken to be unset.

use super::book::Values;
use super::make_values::{expand_with_unset_empty, split_outside_brackets};

/// Whether make reads a part of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Taken {
    No,
    Perhaps,
    Yes,
}

#[derive(Default)]
pub(super) struct Conditionals {
    open: Vec<Conditional>,
}

struct Conditional {
    around: Taken,
    /// Whether one of its branches so far was taken.
    earlier: Taken,
    current: Taken,
}

impl Conditionals {
    pub(super) fn taken(&self) -> Taken {
        self.open.last().map_or(Taken::Yes, |innermost| innermost.around.min(innermost.current))
    }

    /// Any other directive changes nothing.
    pub(super) fn follow(&mut self, directive: &str, variables: &Values) {
        if directive.starts_with("if") {
            let current = holds(directive, variables);
            self.open.push(Conditional { around: self.taken(), earlier: current, current });
        } else if directive.starts_with("endif") {
            self.open.pop();
        } else if let Some((rest, innermost)) = directive.strip_prefix("else").zip(self.open.last_mut()) {
            let own = if rest.trim().is_empty() { Taken::Yes } else { holds(rest.trim(), variables) };
            innermost.current = own.min(innermost.earlier.opposite());
            innermost.earlier = innermost.earlier.max(own);
        }
    }
}

impl Taken {
    fn opposite(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Perhaps => Self::Perhaps,
            Self::Yes => Self::No,
        }
    }

    fn when(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

fn holds(condition: &str, variables: &Values) -> Taken {
    let (keyword, rest) = condition.split_at(condition.find([' ', '\t', '(']).unwrap_or(condition.len()));
    let rest = rest.trim();
    let is_set = Taken::when(variables.get(rest).is_some_and(|value| !value.is_empty()));
    match keyword {
        "ifdef" => is_set,
        "ifndef" => is_set.opposite(),
        "ifeq" => are_equal(rest, variables),
        "ifneq" => are_equal(rest, variables).opposite(),
        _ => Taken::Perhaps,
    }
}

/// `pair` is `(A,B)` or `"A" "B"`.
fn are_equal(pair: &str, variables: &Values) -> Taken {
    let sides = match pair.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')) {
        Some(inside) => split_outside_brackets(inside, ','),
        None => pair.split(['"', '\'']).skip(1).step_by(2).collect(),
    };
    let sides: Vec<_> = sides.iter().map(|side| expand_with_unset_empty(side.trim(), &[variables])).collect();
    match &sides[..] {
        [left, right] if !left.contains('$') && !right.contains('$') => Taken::when(left == right),
        _ => Taken::Perhaps,
    }
}

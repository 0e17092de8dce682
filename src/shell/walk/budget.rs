//! Counts the walker's work and memory against their limits.

use crate::shell::limits::Limit;
use crate::shell::parse::Parser;

pub(super) struct Budget {
    /// It keeps a count of its own.
    pub parser: Parser,
    steps_left: usize,
    bytes_left: usize,
    limit: Option<Limit>,
}

impl Budget {
    pub(super) fn new(steps: usize, bytes: usize) -> Self {
        Self { parser: Parser::default(), steps_left: steps + 1, bytes_left: bytes + 1, limit: None }
    }

    /// Says whether any work and any memory is left.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        if self.steps_left == 0 {
            self.reach(Limit::Steps);
        }
        self.steps_left > 0 && self.bytes_left > 0
    }

    /// Says whether any memory is left.
    pub(super) fn hold(&mut self, bytes: usize) -> bool {
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        if self.bytes_left == 0 {
            self.reach(Limit::Memory);
        }
        self.bytes_left > 0
    }

    pub(super) fn reach(&mut self, limit: Limit) {
        self.limit.get_or_insert(limit);
    }

    /// The first limit that left something unread.
    pub(super) fn limit(&self) -> Option<Limit> {
        self.limit.or(self.parser.limit)
    }
}

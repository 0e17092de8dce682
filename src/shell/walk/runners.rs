//! Programs that run others, and are not given them as one command at the end of their arguments.

use super::state::Walker;
use crate::shell::{Call, Word};

impl Walker<'_> {
    /// `concurrently LINE LINE`. `code` holds the lines that its options give.
    pub(super) fn run_each(&mut self, call: &Call, code: &[Word]) -> Word {
        let lines = code.iter().chain(call.own_operands().iter().map(|operand| &operand.word));
        Word::concatenate(lines.map(|line| self.isolated(|walker| walker.script(line, &Word::unknown()))))
    }

    /// `minikube kubectl -- delete ns prod` runs `kubectl delete ns prod`.
    pub(super) fn run_bundled(&mut self, call: &Call, input: &Word) {
        let Some(first) = call.own_operands().first() else { return };
        if call.description().bundles.iter().all(|name| name != first.word.text) {
            return;
        }
        let mut words: Vec<Word> = call.arguments.iter().skip_while(|word| **word != first.word).cloned().collect();
        if words.get(1).is_some_and(|word| word.text == "--") {
            words.remove(1);
        }
        self.nested(|walker| walker.launch(words, input));
    }
}

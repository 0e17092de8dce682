//! A position in the text. `statements` and `words` add the methods that read on from it.

/// Each method that gives `None` has met something that it does not understand.
pub(super) struct Cursor<'a> {
    source: &'a str,
    pub at: usize,
    levels_left: usize,
}

fn ends_a_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'|' | b'&' | b')')
}

impl<'a> Cursor<'a> {
    pub(super) fn new(source: &'a str, levels_left: usize) -> Self {
        Self { source, at: 0, levels_left }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(super) fn next_byte(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    /// The run of bytes from here that are all `wanted`. That must take either every byte outside ASCII, or none.
    pub(super) fn peek_while(&self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        &rest[..rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len())]
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let run = self.peek_while(wanted);
        self.at += run.len();
        run
    }

    /// As written, and only up to any space between its quotes. That is enough to tell a keyword.
    pub(super) fn peek_word(&self) -> &'a str {
        self.peek_while(|byte| !ends_a_word(byte))
    }

    pub(super) fn is_at_end_of_word(&self) -> bool {
        self.next_byte().is_none_or(ends_a_word)
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.at += token.len();
        }
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// As [`Self::eat`], for a whole word.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Option<()> {
        self.eat_word(word).then_some(())
    }

    /// Passes over spaces, the breaks in a continued line, and a comment. It must not start inside a word.
    pub(super) fn skip_spaces(&mut self) {
        loop {
            match self.next_byte() {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'#') => self.at += self.peek_while(|byte| byte != b'\n').len(),
                Some(b'\\') if self.eat("\\\n") => {}
                _ => return,
            }
        }
    }

    pub(super) fn skip_blank_lines(&mut self) {
        self.skip_spaces();
        while self.eat("\n") {
            self.skip_spaces();
        }
    }

    /// Reads something one level further in.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.levels_left = self.levels_left.checked_sub(1)?;
        let inner = read(self);
        self.levels_left += 1;
        inner
    }
}

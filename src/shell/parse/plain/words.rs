//! Reads one word: plain runs, quotes, variables and `$(…)`.

use super::cursor::Cursor;
use crate::shell::syntax::{Modifier, Part, Text};

fn is_plain(byte: u8) -> bool {
    matches!(byte, b'-' | b'.' | b'/' | b':' | b',' | b'=' | b'+' | b'@' | b'%' | b'^' | b'*' | b'?' | b'~')
        || is_in_name(byte)
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Cursor<'a> {
    pub(super) fn word(&mut self) -> Option<Text> {
        let mut text = Text::new();
        while !self.is_at_end_of_word() {
            self.add_part(&mut text)?;
        }
        (!text.is_empty()).then_some(text)
    }

    /// A variable's name.
    pub(super) fn name(&mut self) -> Option<&'a str> {
        let first = self.next_byte()?;
        (is_in_name(first) && !first.is_ascii_digit()).then(|| self.take_while(is_in_name))
    }

    fn add_part(&mut self, text: &mut Text) -> Option<()> {
        let part = match self.next_byte()? {
            b'"' => return self.add_double_quoted(text),
            b'\'' => self.single_quoted()?,
            b'$' => self.expansion(false)?,
            byte if is_plain(byte) => Part::unquoted(self.take_while(is_plain)),
            _ => return None,
        };
        text.push(part);
        Some(())
    }

    fn single_quoted(&mut self) -> Option<Part> {
        self.expect("'")?;
        let inside = self.take_while(|byte| byte != b'\'');
        self.expect("'")?;
        Some(Part::quoted(inside))
    }

    fn add_double_quoted(&mut self, text: &mut Text) -> Option<()> {
        self.expect("\"")?;
        loop {
            text.push(Part::quoted(self.quoted_run()?));
            if self.eat("\"") {
                return Some(());
            }
            text.push(self.expansion(true)?);
        }
    }

    /// Between double quotes, the text up to their end or the next expansion.
    fn quoted_run(&mut self) -> Option<String> {
        let mut run = String::new();
        loop {
            run += self.take_while(|byte| !matches!(byte, b'"' | b'$' | b'`' | b'\\'));
            if !self.eat("\\") {
                return Some(run);
            }
            match self.next_byte()? {
                b'\n' => return None,
                special @ (b'"' | b'$' | b'`' | b'\\') => {
                    run.push(special.into());
                    self.at += 1;
                }
                _ => run.push('\\'),
            }
        }
    }

    fn expansion(&mut self, quoted: bool) -> Option<Part> {
        self.expect("$")?;
        if self.eat("{") {
            return self.nested(|cursor| cursor.parameter(quoted));
        }
        if self.eat("(") {
            // Two brackets start arithmetic.
            if self.eat("(") {
                return None;
            }
            let body = self.nested(Self::list)?;
            self.expect(")")?;
            return Some(Part::Substitution { body, quoted });
        }
        let name = self.name().or_else(|| self.special_name())?;
        Some(Part::variable(name, quoted))
    }

    /// As in `$1` and `$@`.
    fn special_name(&mut self) -> Option<&'a str> {
        let name = self.rest().get(..1).filter(|name| "0123456789@*#?".contains(name))?;
        self.at += 1;
        (!self.next_byte().is_some_and(is_in_name)).then_some(name)
    }

    /// What follows `${`.
    fn parameter(&mut self, quoted: bool) -> Option<Part> {
        let name = self.take_while(is_in_name).to_owned();
        let modifier = self.modifier()?;
        (!name.is_empty() && self.eat("}")).then_some(Part::Variable { name, modifier, quoted })
    }

    fn modifier(&mut self) -> Option<Modifier> {
        if self.eat(":-") || self.eat(":=") || self.eat("-") {
            let mut default = Text::new();
            while self.next_byte()? != b'}' {
                self.add_part(&mut default)?;
            }
            return Some(Modifier::Default(default));
        }
        if let Some(operator) = ["##", "#", "%%", "%"].into_iter().find(|operator| self.eat(operator)) {
            return Some(Modifier::Trim { operator, pattern: self.take_while(is_plain).to_owned() });
        }
        if self.eat(":?") {
            return Some(Modifier::Required);
        }
        Some(if self.eat("[0]") { Modifier::Item(0) } else { Modifier::None })
    }
}

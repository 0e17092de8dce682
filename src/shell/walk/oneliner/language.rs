//! The languages whose inline code is read.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::shell::walk) enum Language {
    Python,
    Javascript,
    Ruby,
    /// Also fits PHP and awk, as far as plain calls go.
    Perl,
}

impl Language {
    /// By the program that a file's first line names.
    pub(in crate::shell::walk) fn of_interpreter(interpreter: &str) -> Option<Self> {
        let languages =
            [("python", Self::Python), ("node", Self::Javascript), ("ruby", Self::Ruby), ("perl", Self::Perl)];
        languages.into_iter().find(|(name, _)| interpreter.contains(name)).map(|(_, language)| language)
    }
}

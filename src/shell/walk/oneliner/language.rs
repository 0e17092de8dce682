//! The languages whose inline code is read.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::shell::walk) enum Language {
    Python,
    Javascript,
    Ruby,
    /// Also fits PHP and awk, as far as plain calls go.
    Perl,
}

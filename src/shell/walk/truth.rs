//! How sure the walker is that a command succeeds.

/// On a typed line it is never worked out, so every branch is followed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    False,
    /// Unless the environment sets a variable, or an earlier command removes a file.
    LikelyFalse,
    Unknown,
    LikelyTrue,
    True,
}

impl Truth {
    pub(super) fn of(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }

    pub(super) fn not(self) -> Self {
        match self {
            Self::False => Self::True,
            Self::LikelyFalse => Self::LikelyTrue,
            Self::Unknown => Self::Unknown,
            Self::LikelyTrue => Self::LikelyFalse,
            Self::True => Self::False,
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        self.min(other)
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.max(other)
    }

    /// Whether what depends on it is followed.
    pub(super) fn may_hold(self) -> bool {
        self >= Self::Unknown
    }

    /// No longer certain.
    pub(super) fn softened(self) -> Self {
        self.clamp(Self::LikelyFalse, Self::LikelyTrue)
    }

    /// For a word that may have several values.
    pub(super) fn agreed(mut truths: impl Iterator<Item = Self>) -> Self {
        let first = truths.next().unwrap_or(Self::Unknown);
        if truths.all(|truth| truth == first) { first } else { Self::Unknown }
    }
}

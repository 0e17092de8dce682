//! Each kind of id is a type of its own, so that one cannot be passed or stored in place of another.

/// Defines an id that is a plain string in JSON, in SQL and on a command line.
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub(crate) struct $name(String);

        impl $name {
            #[allow(dead_code, reason = "not every kind of id needs it")]
            pub(crate) fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                // `pad` heeds a precision, so `{commit:.12}` abbreviates.
                f.pad(&self.0)
            }
        }
    };
}

id_type! {
    /// Names a task within one repository, such as `task-1`.
    TaskId
}

id_type! {
    /// The harness's own id for one conversation.
    SessionId
}

id_type! {
    /// Names a run within one repository. Its workers' sessions are this, or this, a slash and a subtask's key.
    RunId
}

id_type! {
    /// Names a verifier within the config.
    VerifierId
}

id_type! {
    /// Names one of our worktrees within one repository. It is also the name of its folder.
    WorktreeName
}

impl AsRef<std::path::Path> for WorktreeName {
    fn as_ref(&self) -> &std::path::Path {
        self.as_str().as_ref()
    }
}

id_type! {
    /// The full hash of a git commit. A revision such as `HEAD` or `main` is plain text until git has resolved it.
    CommitId
}

id_type! {
    /// The full hash of a git tree.
    TreeId
}

//! How the model's ids and states go into a column, and come out of one.

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::model::{
    CommitId, Grouping, JobStatus, PairOutcome, ResultKind, RunId, SessionId, TaskId, TaskStatus, WorktreeName,
};

macro_rules! id_columns {
    ($($id:ty),+) => {$(
        impl ToSql for $id {
            fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
                self.as_str().to_sql(assign)
            }
        }

        impl FromSql for $id {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str().map(Self::from)
            }
        }
    )+};
}

macro_rules! word_columns {
    ($($state:ty),+) => {$(
        impl FromSql for $state {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                word(value.as_str()?)
            }
        }
    )+};
}

id_columns!(CommitId, RunId, SessionId, TaskId, WorktreeName);
word_columns!(TaskStatus, Grouping, JobStatus, PairOutcome, ResultKind);

fn word<T: DeserializeOwned>(text: &str) -> FromSqlResult<T> {
    T::deserialize(text.into_deserializer()).map_err(|cause: serde::de::value::Error| FromSqlError::Other(cause.into()))
}

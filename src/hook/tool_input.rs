//! Reads the input of one of a harness's own tools.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::event::{FileCall, ToolCall};
use super::payload::invalid;
use crate::error::Result;
use crate::harness::{Harness, Names, SearchFields, Tool, ToolKind};
use crate::model::SessionId;
use crate::session;
use crate::shell::{Access, Search, Word, patch, powershell};

const MAX_GLOBS: usize = 64;

/// What a guarded tool was given, with the description of how to read it.
pub(super) struct ToolInput<'a> {
    pub harness: &'a Harness,
    pub session: &'a SessionId,
    pub name: &'a str,
    pub tool: &'a Tool,
    pub json: &'a Value,
}

impl ToolInput<'_> {
    /// The folder that the tool is told to work in.
    pub(super) fn dir(&self) -> Option<&str> {
        self.tool.dir.field_of(self.json).as_str().filter(|dir| !dir.is_empty())
    }

    /// `None` where an optional subject is left out, so that there is nothing to judge.
    pub(super) fn call(&self, cwd: &Path) -> Result<Option<ToolCall>> {
        let tool = self.tool;
        if let Some(fields) = &tool.search {
            return Ok(Some(ToolCall::Search(self.search(fields, cwd))));
        }
        if let Some(patch) = self.patch() {
            return Ok(Some(ToolCall::Files(patched_files(patch, cwd))));
        }
        if self.subject().is_null() && tool.optional {
            return Ok((tool.kind == ToolKind::Enter).then_some(ToolCall::Enter(None)));
        }
        let Some(subject) = self.subject_as_written() else {
            return Err(invalid(&format!("{} has no text in `{}`", self.name, tool.subject.first())));
        };
        Ok(Some(match tool.kind {
            ToolKind::Shell => ToolCall::Shell(subject.to_owned()),
            ToolKind::Powershell => ToolCall::Shell(powershell::to_posix(subject)),
            ToolKind::Enter => ToolCall::Enter(Some(cwd.join(subject))),
            ToolKind::Read => ToolCall::Files(self.named_files(Access::Read, subject, cwd)),
            ToolKind::Write => ToolCall::Files(self.named_files(Access::Write, subject, cwd)),
            ToolKind::Delete => ToolCall::Files(self.named_files(Access::Delete, subject, cwd)),
            ToolKind::Patch => ToolCall::Files(patched_files(subject, cwd)),
        }))
    }

    fn subject(&self) -> &Value {
        self.tool.subject.field_of(self.json)
    }

    /// Without what [`Self::with_session_exported`] put before it, which later events and other entries get to see.
    pub(super) fn subject_as_written(&self) -> Option<&str> {
        let subject = self.subject().as_str().or_else(|| self.patch())?;
        Some(subject.strip_prefix(&self.export()).unwrap_or(subject))
    }

    /// The input that tells a command of ours its session, if it runs one.
    pub(super) fn with_session_exported(&self) -> Option<Value> {
        let command = self.subject_as_written().filter(|_| self.tool.kind == ToolKind::Shell)?;
        if !command.contains("agent-ops") {
            return None;
        }
        let mut input = self.json.clone();
        input[self.tool.subject.first()] = format!("{}{command}", self.export()).into();
        Some(input)
    }

    fn export(&self) -> String {
        format!("{}; ", session::export_line(self.session))
    }

    fn patch(&self) -> Option<&str> {
        match self.subject() {
            Value::String(text) if self.tool.kind == ToolKind::Patch => Some(text),
            Value::Null if self.tool.or_patch => {
                let fields = self.json.as_object().into_iter().flat_map(|fields| fields.values());
                fields.chain([self.json]).filter_map(Value::as_str).find(|text| !patch::changes(text).is_empty())
            }
            _ => None,
        }
    }

    pub(super) fn overwrites(&self) -> bool {
        match self.patch() {
            Some(patch) => patch::may_replace_a_file(patch),
            None => {
                self.tool.overwrites
                    || self.tool.overwrites_with.as_ref().is_some_and(|field| self.json[field].is_string())
            }
        }
    }

    /// Whether the tool answers at once, and leaves its command running.
    pub(super) fn detaches(&self) -> bool {
        let is_asked_to = self.tool.detaches_if.as_ref().is_some_and(|(field, value)| self.json[field] == **value);
        self.tool.detaches || is_asked_to || self.is_on(self.tool.detaches_with.as_deref())
    }

    /// The path as the harness would correct it, and as it is written.
    fn named_files(&self, access: Access, written: &str, cwd: &Path) -> Vec<FileCall> {
        let mut paths: Vec<PathBuf> = Vec::new();
        if self.harness.payload.corrects_paths {
            let corrected = corrected(written);
            if corrected != written {
                paths.push(cwd.join(corrected));
            }
        }
        paths.push(cwd.join(written));

        let text = self.text_in(&self.tool.text);
        let removed = self.text_in(&self.tool.removes);
        let guesses = self.tool.guesses_path_with.as_ref().is_some_and(|field| self.json[field] != "");
        let is_guessed = guesses && Path::new(written).is_relative() && !paths.iter().any(|path| path.exists());
        let overwrites = self.overwrites();
        paths
            .into_iter()
            .map(|path| FileCall { access, path, text: text.clone(), removed: removed.clone(), overwrites, is_guessed })
            .collect()
    }

    fn text_in(&self, fields: &Names) -> String {
        fields.iter().flat_map(|field| texts(self.json, field)).collect::<Vec<_>>().join("\n")
    }

    /// A tool may take one path or a list of them.
    fn roots(&self) -> Vec<&str> {
        let listed = self.subject().as_array().into_iter().flatten();
        let named: Vec<_> = listed.chain([self.subject()]).filter_map(Value::as_str).collect();
        if named.is_empty() { vec!["."] } else { named }
    }

    fn search(&self, fields: &SearchFields, cwd: &Path) -> Search {
        let mut search = Search {
            roots: self.roots().into_iter().map(|root| Word::literal(cwd.join(root).to_string_lossy())).collect(),
            opens_hidden: true,
            opens_ignored: self.is_on(fields.opens_ignored.as_deref()),
            ..Search::default()
        };
        // One field may list several globs. Inside braces, a comma separates choices.
        for list in self.json[&fields.globs].as_str().unwrap_or_default().split_whitespace().take(MAX_GLOBS) {
            for glob in list.split(|letter| letter == ',' && !list.contains('{')).take(MAX_GLOBS) {
                search.add_glob(glob);
            }
        }
        if let Some(pattern) = self.json[&fields.pattern].as_str()
            && self.prints_lines(fields)
        {
            let regex = if self.is_on(fields.literal.as_deref()) { regex::escape(pattern) } else { pattern.to_owned() };
            search.add_pattern(&regex, self.ignores_case(fields));
        }
        search
    }

    fn prints_lines(&self, fields: &SearchFields) -> bool {
        !self.is_on(fields.names_only.as_deref())
            && fields.lines_if.as_ref().is_none_or(|(field, value)| self.json[field] == **value)
    }

    fn ignores_case(&self, fields: &SearchFields) -> bool {
        self.is_on(fields.ignores_case.as_deref())
            || (fields.heeds_case.is_some() && !self.is_on(fields.heeds_case.as_deref()))
    }

    fn is_on(&self, switch: Option<&str>) -> bool {
        switch.is_some_and(|field| self.json[field] == true)
    }
}

fn patched_files(patch: &str, cwd: &Path) -> Vec<FileCall> {
    patch::changes(patch)
        .into_iter()
        .map(|file| FileCall {
            access: file.access,
            path: cwd.join(file.path),
            text: file.added,
            removed: file.removed,
            overwrites: file.overwrites,
            is_guessed: false,
        })
        .collect()
}

/// Every string under the key `field`, at any depth.
fn texts<'v>(value: &'v Value, field: &str) -> Vec<&'v str> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| texts(item, field)).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(|inner| texts(inner, field)).chain(value[field].as_str()).collect()
        }
        _ => Vec::new(),
    }
}

/// Where a path leads once the harness has dropped any NUL and a leading `@` or `@/`, and decoded its `%41`s.
fn corrected(path: &str) -> String {
    let path = path.trim().replace('\0', "");
    let plain = path.strip_prefix('@').map_or(path.as_str(), |rest| rest.trim_start_matches(['@', '/']));
    percent_encoding::percent_decode_str(plain).decode_utf8_lossy().into_owned()
}

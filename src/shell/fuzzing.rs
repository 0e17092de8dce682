//! What must hold for any input. The targets in `fuzz/` call these.

use crate::shell::patch::{PatchedFile, changes, unified_paths};
use crate::shell::{Access, Catalogue, Setting, analyse};

/// `apply_patch` documents and unified diffs.
pub fn patches(patch: &str) {
    let mut found = changes(patch);
    for path in found.iter().map(|change| change.path).chain(unified_paths(patch)) {
        assert!(patch.contains(path) && !path.contains('\n'));
    }

    // Nothing hides the header that follows it.
    let longer = format!("{patch}\n*** Delete File: last\n");
    found.push(PatchedFile {
        access: Access::Delete,
        path: "last",
        added: String::new(),
        removed: String::new(),
        overwrites: false,
    });
    assert_eq!(heads(&changes(&longer)), heads(&found));

    // As a file's content, it is only text.
    let added: String = patch.replace('\r', "").lines().flat_map(|line| [line, "\n"]).collect();
    let quoted: String = added.lines().flat_map(|line| ["+", line, "\n"]).collect();
    assert_eq!(
        changes(&format!("*** Add File: a\n{quoted}")),
        [PatchedFile { access: Access::Write, path: "a", added, removed: String::new(), overwrites: true }]
    );
}

fn heads<'a>(files: &[PatchedFile<'a>]) -> Vec<(Access, &'a str)> {
    files.iter().map(|file| (file.access, file.path)).collect()
}

/// The text as a shell script, as a package script, and as each file that names scripts. None is run.
pub fn scripts(text: &str) {
    const LINE: &str = "sh run.sh a; . ./run.sh; npm test; npm -C raw test; pnpm -r test; make; just; the-last-command";
    let folder = tempfile::tempdir().unwrap();
    let manifest = serde_json::json!({"scripts": {"test": text}}).to_string();
    std::fs::create_dir(folder.path().join("raw")).unwrap();
    std::fs::write(folder.path().join("package.json"), manifest).unwrap();
    for name in ["run.sh", "raw/package.json", "pnpm-workspace.yaml", "Makefile", "justfile"] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let setting = Setting { dir: folder.path(), home: "/no-such-home".as_ref(), programs: &Catalogue::default() };
    let analysis = analyse(LINE, setting);

    // No script uses up the typed line's limits, or hides the rest of it.
    assert_eq!(analysis.limit, None, "{text:?}");
    let mut typed = analysis.effects.iter().filter(|effect| effect.place.is_none());
    assert!(typed.any(|effect| effect.action.to_string() == "run the-last-command"), "hidden by {text:?}");
    for effect in &analysis.effects {
        let part = LINE.get(effect.span.clone()).expect("a span stays on the typed line");
        assert!(effect.place.as_ref().is_none_or(|place| !place.way(part, folder.path()).is_empty()));
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    const PIECES: &str = "\n~\n~\n\t~; ~ ~ && ~ || ~ | ~! ~if ~; then ~else ~; fi~case $1 in ~a) ~*) ~;;~ esac~while ~\
        for a in ~; do ~; done~f() { ~; }~f~(~)~$(~[ ~ ]~[[ ~ ]]~ = ~-n ~$#~$1~\"$@\"~é~'~\"~exit~return~break~shift~\
        local a~getopts a b~trap f EXIT~. ./run.sh~sh run.sh~npm test~make~just~a:~rm -rf ~cd ~packages:\n - *~{\"scripts\":";

    #[test]
    fn the_check_of_scripts_holds_on_jumbled_syntax() {
        crate::seeded::check(500, vec(select(PIECES.split('~').collect::<Vec<_>>()), 0..30), |pieces| {
            super::scripts(&pieces.concat());
            Ok(())
        });
    }
}

//! The table in `ARCHITECTURE.md` is the truth about which module may use which.

use regex::Regex;

#[test]
fn no_module_depends_on_one_above_it() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let map = std::fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let table = map.split("\n\n").find(|part| part.starts_with("| Layer")).unwrap();
    let order: Vec<_> = table.split('`').skip(1).step_by(2).collect();
    let used = Regex::new(r"crate::(?:\{([^}]*)|(\w+))").unwrap();
    for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(|entry| entry.unwrap().into_path()) {
        let module = file.strip_prefix(root.join("src")).unwrap().with_extension("");
        let module = module.iter().next().unwrap_or_default().to_str().unwrap();
        if file.extension().is_none_or(|kind| kind != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let above = &order[..order.iter().position(|name| *name == module).expect(module)];
        for (_, [names]) in used.captures_iter(&std::fs::read_to_string(&file).unwrap()).map(|found| found.extract()) {
            assert!(!names.split(',').any(|name| above.contains(&name.trim())), "{} uses {names}", file.display());
        }
    }
}

//! Links for a quick start, in ways that also hold under `cargo install`, which takes no compiler flags from a crate.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Fallible;

pub fn for_start_up(out: &Path) -> Fallible<()> {
    println!("cargo::rerun-if-env-changed=AGENT_OPS_LINK_DYNAMIC");
    let target = env::var("TARGET")?;
    if !target.ends_with("linux-gnu") || target != env::var("HOST")? || env::var_os("AGENT_OPS_LINK_DYNAMIC").is_some()
    {
        return Ok(());
    }
    if !env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static")) {
        statically(out)?;
    }
    if env::var("PROFILE")? == "release" && has_usual_linker() {
        in_order(out)?;
    }
    Ok(())
}

/// A third of the hook's time would be the loader's, so the binary is static where the C library allows.
///
/// Linker scripts stand in for each shared library that rustc asks for, and name its archive.
fn statically(out: &Path) -> Fallible<()> {
    const ARCHIVES: [(&str, &str); 7] = [
        ("c", "libc.a libgcc.a libgcc_eh.a"),
        ("gcc_s", "libgcc_eh.a"),
        ("m", "libm.a"),
        ("dl", "libdl.a"),
        ("rt", "librt.a"),
        ("util", "libutil.a"),
        ("pthread", "libpthread.a"),
    ];
    println!("cargo::rustc-link-arg-bins=-no-pie");
    let is_installed = |archive: &str| {
        Command::new("cc")
            .arg(format!("-print-file-name={archive}"))
            .output()
            .is_ok_and(|found| found.stdout.starts_with(b"/"))
    };
    if ARCHIVES.iter().flat_map(|(_, archives)| archives.split(' ')).all(is_installed) {
        for (library, archives) in ARCHIVES {
            fs::write(out.join(format!("lib{library}.so")), format!("GROUP({archives})\n"))?;
        }
        println!("cargo::rustc-link-arg-bins=-L{}", out.display());
        println!("cargo::rustc-link-arg-bins=-static");
    }
    Ok(())
}

/// mold and gold cannot read the script below.
fn has_usual_linker() -> bool {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_chosen = ["RUSTC_LINKER", "MOLD_PATH"].iter().any(|name| env::var_os(name).is_some());
    let default = Command::new("cc").arg("-Wl,--version").output().map(|said| said.stdout).unwrap_or_default();
    !is_chosen && !flags.contains("link") && String::from_utf8_lossy(&default).contains("GNU ld")
}

/// Scattered over the binary, the code of a call costs a page fault for every few functions. `scripts/order-hook` lists them.
fn in_order(out: &Path) -> Fallible<()> {
    // A name's hash holds only for one toolchain and lock file. Without it, it stands for every instance of a generic.
    let exact = include_str!("hook-order.txt").lines();
    let unhashed: BTreeSet<_> = exact.clone().filter_map(|name| Some(name.rsplit_once("17h")?.0)).collect();
    let sections = exact.chain(unhashed).map(|name| format!("*(.text.{name}* .text.unlikely.{name}*)"));
    let (sections, script) = (sections.collect::<Vec<_>>().join("\n"), out.join("hook-order.ld"));
    let start = "*crt*.o(.text .text.*) *libc.a:*(.text .text.*)";
    fs::write(&script, format!("SECTIONS {{ .text.hook : {{\n{start}\n{sections}\n}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}

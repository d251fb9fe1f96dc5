//! Imports in `src` run one way: down the layers, and with no cycle inside any folder.

mod imports;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use imports::{Crate, Import};

/// A module may import only from the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["app"],
    &["http"],
    &["webhooks", "export"],
    &["settings"],
    &["actors", "waiting_room", "rate_limit", "stock_file"],
    &["postgres", "redis_link"],
    &["batcher", "metrics"],
    &["domain"],
];

fn library() -> Crate {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    Crate::read(&|file| std::fs::read_to_string(src.join(file)).ok())
}

fn against_the_layers(imports: &BTreeSet<Import>) -> Vec<String> {
    let layer = |module: &[String]| {
        let row = LAYERS.iter().position(|row| row.contains(&&*module[0]));
        row.unwrap_or_else(|| panic!("give `{}` a row in LAYERS", module[0]))
    };
    let is_wrong = |Import { from, to, .. }: &&Import| from[0] != to[0] && layer(from) >= layer(to);
    imports.iter().filter(is_wrong).map(Import::to_string).collect()
}

/// The imports that are part of a cycle between the files and folders of any one folder.
fn in_cycles(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut graph = BTreeMap::<_, BTreeSet<_>>::new();
    for (from, to) in imports.iter().map(Import::siblings) {
        graph.entry(from).or_default().insert(to);
    }
    let leads_back = |import: &&Import| {
        let (from, to) = import.siblings();
        let (mut reached, mut next) = (BTreeSet::new(), vec![to]);
        while let Some(module) = next.pop() {
            if reached.insert(module) {
                next.extend(graph.get(module).into_iter().flatten());
            }
        }
        reached.contains(from)
    };
    imports.iter().filter(leads_back).map(Import::to_string).collect()
}

#[test]
fn imports_run_down_the_layers_and_form_no_cycle() {
    let imports = library().imports();
    let faults = [against_the_layers(&imports), in_cycles(&imports)].map(|found| found.join("\n"));
    let [upward, cycles] = &faults;
    assert!(faults == ["", ""], "against the layers:\n{upward}\n\nin cycles:\n{cycles}");
}

#[test]
fn a_cycle_is_found_through_re_exports_and_macros() {
    let files = BTreeMap::from([
        ("lib.rs", "mod domain; mod http;"),
        ("domain/mod.rs", "mod a; mod b; mod c; pub use a::*; pub use b::B; pub use c::*;"),
        ("domain/a.rs", "use super::{B, C}; make!(A);"),
        ("domain/b.rs", "pub struct B(crate::domain::A);"),
        ("domain/c.rs", "pub struct C; #[cfg(test)] use super::A; fn f() { g!(crate::http::H); }"),
        ("http.rs", "pub struct H;"),
    ]);
    let imports = Crate::read(&|file| files.get(file).map(|text| text.to_string())).imports();
    assert_eq!(against_the_layers(&imports), ["domain::c uses H from http"]);
    let cycle = ["domain::a uses B from domain::b", "domain::b uses A from domain::a"];
    assert_eq!(in_cycles(&imports), cycle);
}

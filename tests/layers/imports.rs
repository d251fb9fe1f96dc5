//! Which module uses which. A name that is only re-exported is traced to where it is defined.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use syn::{Expr, Item, Token, UseTree, Visibility, punctuated::Punctuated, visit::Visit};

/// The segments of a path. Those of a module start below the crate's root.
type Segments = Vec<String>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: Segments,
    pub to: Segments,
    name: String,
}

impl Import {
    /// Both ends, as entries of the innermost folder that holds both. Its `mod.rs` is one entry.
    pub fn siblings(&self) -> (&[String], &[String]) {
        let depth = self.from.iter().zip(&self.to).take_while(|(from, to)| from == to).count();
        let entry = |module| match <[_]>::get(module, ..=depth) {
            Some(entry) => entry,
            None => module,
        };
        (entry(&self.from), entry(&self.to))
    }
}

impl fmt::Display for Import {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} uses {} from {}", self.from.join("::"), self.name, self.to.join("::"))
    }
}

#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    /// What its macros may define.
    in_macros: BTreeSet<String>,
    /// What `use` brings in, by name, and whether it is re-exported.
    named: BTreeMap<String, (Segments, bool)>,
    globs: Vec<Segments>,
    /// The paths in its code, and in each `use` that is not a re-export.
    used: Vec<Segments>,
}

pub struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    /// `source` gives the text of a file under `src`. Test code is left out.
    pub fn read(source: &dyn Fn(&str) -> Option<String>) -> Self {
        let (mut modules, mut unread) = (BTreeMap::new(), vec![Segments::new()]);
        while let Some(path) = unread.pop() {
            let stem = if path.is_empty() { "lib".into() } else { path.join("/") };
            let text = source(&format!("{stem}.rs")).or_else(|| source(&format!("{stem}/mod.rs")));
            let mut module = Module::default();
            for item in syn::parse_file(&text.expect(&stem)).expect(&stem).items {
                match &item {
                    _ if is_test_code(&item) => {}
                    Item::Mod(child) if child.content.is_none() => {
                        unread.push([&path[..], &[child.ident.to_string()]].concat());
                    }
                    _ => module.add(&item),
                }
            }
            modules.insert(path, module);
        }
        Self(modules)
    }

    pub fn imports(&self) -> BTreeSet<Import> {
        let uses =
            self.0.iter().flat_map(|(from, it)| it.used.iter().map(move |path| (from, path)));
        let import = |(from, path): (&Segments, &Segments)| {
            let (to, name) = self.resolve(from, path)?;
            // A module's own name tells nothing yet: the paths that go through it do.
            Some(Import { from: from.clone(), name: name?, to }).filter(|it| it.from != it.to)
        };
        uses.filter_map(import).collect()
    }

    /// The module that `path` leads to from `start`, and the item that it names there, if any.
    /// `None` for what is not in this crate.
    fn resolve(&self, start: &Segments, path: &[String]) -> Option<(Segments, Option<String>)> {
        let mut at = start.clone();
        for segment in path {
            match &**segment {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ => match self.look_up(&at, segment, true)? {
                    (module, None) => at = module,
                    item => return Some(item),
                },
            }
        }
        Some((at, None))
    }

    fn look_up(
        &self,
        at: &Segments,
        name: &str,
        sees_private: bool,
    ) -> Option<(Segments, Option<String>)> {
        let (module, child) = (&self.0[at], [&at[..], &[name.to_owned()]].concat());
        let here = Some((at.clone(), Some(name.to_owned())));
        match module.named.get(name) {
            _ if self.0.contains_key(&child) => Some((child, None)),
            _ if module.defined.contains(name) => here,
            // Another crate's, as in `use anyhow::anyhow`. Following it would lead back here.
            Some((path, _)) if path[0] == name => None,
            Some((path, is_public)) if *is_public || sees_private => self.resolve(at, path),
            Some(_) => None,
            None => (module.globs.iter())
                .find_map(|glob| self.look_up(&self.resolve_glob(at, glob)?, name, false))
                .or(here.filter(|_| module.in_macros.contains(name))),
        }
    }

    /// Only a glob of one of this crate's modules, named by its own path.
    fn resolve_glob(&self, at: &Segments, glob: &[String]) -> Option<Segments> {
        let mut source = at.clone();
        for segment in glob {
            match &**segment {
                "crate" => source.clear(),
                "super" => drop(source.pop()),
                "self" => {}
                _ => source.push(segment.clone()),
            }
        }
        self.0.contains_key(&source).then_some(source)
    }
}

impl Module {
    fn add(&mut self, item: &Item) {
        let name = match item {
            Item::Const(it) => Some(&it.ident),
            Item::Enum(it) => Some(&it.ident),
            Item::Fn(it) => Some(&it.sig.ident),
            Item::Mod(it) => Some(&it.ident),
            Item::Static(it) => Some(&it.ident),
            Item::Struct(it) => Some(&it.ident),
            Item::Trait(it) => Some(&it.ident),
            Item::Type(it) => Some(&it.ident),
            Item::Macro(it) => {
                self.in_macros.extend(perhaps_defined(it));
                it.ident.as_ref()
            }
            _ => None,
        };
        self.defined.extend(name.map(ToString::to_string));
        self.visit_item(item);
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_public: bool) {
        let (last, name) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_use(path, &it.tree, is_public);
            }
            UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|tree| self.add_use(path.clone(), tree, is_public));
            }
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.used.extend((!is_public).then(|| path.clone()));
        self.named.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), (path, is_public));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}

/// Any word that a macro is called with, and the types that a macro's own body names in full.
fn perhaps_defined(item: &syn::ItemMacro) -> Vec<String> {
    let text = item.mac.tokens.to_string().replace("\\\"", "");
    let words: Vec<_> = text
        .split('"')
        .step_by(2)
        .flat_map(|code| code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .collect();
    let may_define = |before: &str| item.ident.is_none() || ["struct", "enum"].contains(&before);
    let pairs = [""].iter().chain(&words).zip(&words);
    pairs.filter(|(before, _)| may_define(before)).map(|(_, word)| word.to_string()).collect()
}

fn is_test_code(item: &Item) -> bool {
    let attributes = match item {
        Item::Mod(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => return false,
    };
    let is_test =
        |it: &syn::Attribute| it.parse_args::<syn::Ident>().is_ok_and(|arg| arg == "test");
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg") && is_test(attribute))
}

//! Imports point down the layers of `docs/architecture.md`, and never in a cycle. A type's name means one thing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// Top first. Modules of one layer may not import each other.
const LAYERS: [&[&str]; 12] = [
    &["cli"],
    &["mcp", "web", "fuse", "supervisor"],
    &["hosts", "vfs"],
    &["commands"],
    &["exchange", "tree"],
    &["view"],
    &["ops", "work"],
    &["store"],
    &["local"],
    &["git"],
    &["platform"],
    &["model"],
];

/// A path from the crate's root.
type Name = Vec<String>;

/// What one file refers to, tests aside.
#[derive(Default)]
struct Module {
    name: Name,
    uses: Vec<Name>,
    /// What `pub use` offers under each name.
    exports: BTreeMap<String, Name>,
    types: Vec<String>,
}

impl Module {
    fn parse(name: Name, source: &str) -> Self {
        let mut module = Self { name, ..Self::default() };
        let file = syn::parse_file(source).unwrap();
        module.visit_file(&file);
        module.types = file.items.iter().filter_map(type_name).collect();
        module
    }

    /// A path into another crate comes out as an item of this module, so it does not count as an import.
    fn absolute(&self, path: &[String]) -> Name {
        path.iter().fold(self.name.clone(), |mut name, segment| {
            match segment.as_str() {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" => {}
                _ => name.push(segment.clone()),
            }
            name
        })
    }
}

fn type_name(item: &syn::Item) -> Option<String> {
    let name = match item {
        syn::Item::Struct(item) => &item.ident,
        syn::Item::Enum(item) => &item.ident,
        syn::Item::Trait(item) => &item.ident,
        syn::Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn paths_in(tree: &syn::UseTree) -> Vec<Name> {
    match tree {
        syn::UseTree::Path(path) => paths_in(&path.tree)
            .into_iter()
            .map(|rest| [vec![path.ident.to_string()], rest].concat())
            .collect(),
        syn::UseTree::Name(name) => vec![vec![name.ident.to_string()]],
        syn::UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        syn::UseTree::Glob(_) => vec![Vec::new()],
        syn::UseTree::Group(group) => group.items.iter().flat_map(paths_in).collect(),
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        assert!(item.content.is_none() || item.ident == "tests", "give {} a file of its own", item.ident);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for path in paths_in(&item.tree).iter().map(|path| self.absolute(path)).collect::<Vec<_>>() {
            match item.vis {
                syn::Visibility::Inherited => self.uses.push(path),
                _ if !path.starts_with(&self.name) => self.uses.push(path),
                _ => drop(self.exports.insert(path.last().unwrap().clone(), path)),
            }
        }
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Name = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        if segments.len() > 1 {
            self.uses.push(self.absolute(&segments));
        }
        visit::visit_path(self, path);
    }

    /// A macro's input is not parsed, so its paths are found in its text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let (text, path) =
            (call.tokens.to_string(), regex_lite::Regex::new(r"\b(crate|super)( :: \w+)+").unwrap());
        for found in path.find_iter(&text) {
            self.uses.push(self.absolute(&found.as_str().split(" :: ").map(str::to_owned).collect::<Name>()));
        }
    }
}

fn read_modules(folder: &Path, parent: &Name, found: &mut Vec<Module>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let name = if stem == "mod" { parent.clone() } else { [parent.clone(), vec![stem.clone()]].concat() };
        match stem.as_str() {
            "tests" | "testing" | "lib" | "main" => {}
            _ if path.is_dir() => read_modules(&path, &name, found),
            _ if path.extension().unwrap() == "rs" => {
                found.push(Module::parse(name, &fs::read_to_string(&path).unwrap()))
            }
            _ => {}
        }
    }
}

/// The module that defines an item, through any `pub use`.
fn owner<'m>(modules: &'m [Module], item: &Name) -> Option<&'m Module> {
    let module = modules
        .iter()
        .filter(|module| item.starts_with(&module.name))
        .max_by_key(|module| module.name.len())?;
    let export = item.get(module.name.len()).and_then(|name| module.exports.get(name));
    export
        .filter(|target| target.len() > module.name.len() + 1)
        .map_or(Some(module), |target| owner(modules, target))
}

fn violations(modules: &[Module]) -> Vec<String> {
    let mut imports: BTreeMap<&Name, BTreeSet<&Name>> = BTreeMap::new();
    for module in modules {
        let owners = module.uses.iter().filter_map(|item| owner(modules, item)).map(|owner| &owner.name);
        imports.insert(&module.name, owners.filter(|name| **name != module.name).collect());
    }
    let layer = |name: &Name| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&name[0].as_str()))
            .expect("a folder that is in no layer")
    };
    let mut found = Vec::new();
    for (from, targets) in &imports {
        for to in targets.iter().filter(|to| to[0] != from[0]) {
            // These front ends reach the rules only through `commands`.
            let skips_commands = ["cli", "mcp", "web", "supervisor"].contains(&from[0].as_str())
                && ["ops", "tree"].contains(&to[0].as_str());
            if layer(to) <= layer(from) || skips_commands {
                found.push(format!("{} imports {}", from.join("/"), to.join("/")));
            }
        }
    }
    for start in imports.keys() {
        let (mut reached, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(name) = next.pop() {
            next.extend(imports[name].iter().filter(|_| !reached.contains(name)));
            reached.insert(name);
        }
        found.extend(reached.contains(start).then(|| format!("{} is in a cycle", start.join("/"))));
    }
    found
}

fn all_modules() -> Vec<Module> {
    let mut modules = Vec::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut modules);
    assert!(modules.len() > 100);
    modules
}

#[test]
fn imports_point_down_the_layers_and_form_no_cycle() {
    assert_eq!(violations(&all_modules()), Vec::<String>::new());
}

#[test]
fn no_two_types_have_one_name() {
    // These stand in for other modules, so they repeat their names.
    let is_stand_in = |module: &Module| {
        module.name.iter().any(|part| ["macos", "windows", "disabled"].contains(&part.as_str()))
    };
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for module in all_modules().iter().filter(|module| !is_stand_in(module)) {
        for name in &module.types {
            homes.entry(name.clone()).or_default().push(module.name.join("/"));
        }
    }
    homes.retain(|_, modules| modules.len() > 1);
    assert_eq!(homes, BTreeMap::new());
}

#[test]
fn an_upward_import_and_a_cycle_through_a_pub_use_are_found() {
    let modules = [
        ("ops", "pub use self::a::A;"),
        ("ops/a", "fn f() { super::b::g() }"),
        ("ops/b", "use super::{A};"),
        ("view", "use crate::ops::A;"),
        ("model", "fn f() { assert!(crate::view::ok()) }"),
    ]
    .map(|(name, source)| Module::parse(name.split('/').map(str::to_owned).collect(), source));
    assert_eq!(violations(&modules), ["model imports view", "ops/a is in a cycle", "ops/b is in a cycle"]);
}

#[test]
fn only_the_platform_folder_tells_systems_apart() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let pattern = |text| regex_lite::Regex::new(text).unwrap();
    let condition = pattern(r"cfg(_attr|!)?\([^\]\n]*\b(unix|windows|target_\w+)\b");
    let system_call =
        pattern(r#"\b(os::(unix|windows|fd)|libc::|rustix::|winsafe::)|"/proc|\.canonicalize\("#);
    let files = walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let (inside, text) = (path.strip_prefix(&source).unwrap(), fs::read_to_string(&path).unwrap());
        // These are built only where there is a mount, and may use what Linux and macOS share.
        let serves = inside.starts_with("fuse/server") || inside.starts_with("vfs");
        let found = condition.find(&text).or(system_call.find(&text).filter(|_| !serves));
        assert!(inside.starts_with("platform") || found.is_none(), "{}: {found:?}", inside.display());
    }
}

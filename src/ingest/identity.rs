//! Test ids that stay the same from run to run, machine to machine and format to format.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

pub const SEPARATOR: &str = "::";

/// Compiles a pattern written in this crate.
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// Joins the parts of an id into `id`, leaving out the blank ones.
#[inline]
pub fn join<'a>(id: &mut String, parts: impl IntoIterator<Item = &'a str>) {
    id.clear();
    for part in parts.into_iter().map(str::trim_ascii).filter(|part| !part.is_empty()) {
        if !id.is_empty() {
            id.push_str(SEPARATOR);
        }
        id.push_str(part);
    }
}

/// A path from the root of the checkout, which sits somewhere else on every machine.
pub fn workspace_path(path: &str) -> Cow<'_, str> {
    static CHECKOUT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?x) ^(?: .*/(?: runner/work | _work | __w )/[^/]+/[^/]+/ | [A-Z]:/a/[^/]+/[^/]+/",
            r"| .*/work/[0-9]+/s/ | .*/buildkite[^/]*/builds/[^/]+/[^/]+/[^/]+/ | /builds/[^/]+/[^/]+/",
            r"| /(?: home/circleci | root )/(?: project | repo )/ | .*/jenkins[^/]*/(?: agent/ )?workspace/[^/]+/ )",
        ))
    });
    const SOURCE_FOLDERS: [&str; 9] = ["packages", "apps", "src", "lib", "test", "tests", "__tests__", "spec", "e2e"];
    let path = path.strip_prefix("file://").unwrap_or(path);
    if path.contains('\\') {
        return Cow::Owned(workspace_path(&path.replace('\\', "/")).into_owned());
    }
    if !path.starts_with('/') && path.get(1..3) != Some(":/") {
        return Cow::Borrowed(path.strip_prefix("./").unwrap_or(path));
    }
    if let Some(checkout) = CHECKOUT.find(path) {
        return Cow::Borrowed(&path[checkout.end()..]);
    }
    static HERE: LazyLock<Option<String>> = LazyLock::new(|| {
        let folder = std::env::current_dir().ok()?;
        let holding = |name| folder.ancestors().filter(move |own| own.join(name).exists() && own.parent().is_some());
        let root = holding(".git").next().or_else(|| holding("package.json").last())?;
        Some(format!("{}/", root.to_str()?.replace('\\', "/")))
    });
    if let Some(inside) = HERE.as_deref().and_then(|root| path.strip_prefix(root)) {
        return Cow::Borrowed(inside);
    }
    let system = ["/usr/src/", "/var/lib/"].iter().find_map(|folder| path.strip_prefix(folder)).unwrap_or(path);
    let mut tails = system.match_indices('/').map(|(at, _)| &system[at + 1..]);
    let in_source = |tail: &&str| {
        tail.split_once('/').is_none_or(|(folder, rest)| SOURCE_FOLDERS.contains(&folder) || rest.starts_with("index."))
    };
    Cow::Borrowed(tails.find(in_source).unwrap_or(system))
}

/// Like [`workspace_path`], for many files. Where the checkout's root is guessed, two files may get one path, and then
/// they keep the folders in which they differ.
pub fn distinct_workspace_paths<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let whole = Vec::from_iter(paths.map(|path| path.replace('\\', "/")));
    let mut short = Vec::from_iter(whole.iter().map(|path| workspace_path(path).into_owned()));
    let mut alike: HashMap<String, Vec<usize>> = HashMap::default();
    short.iter().enumerate().for_each(|(at, path)| alike.entry(path.clone()).or_default().push(at));
    for group in alike.values().filter(|group| group.iter().any(|&at| whole[at] != whole[group[0]])) {
        let first = &whole[group[0]];
        let is_shared = |end: &usize| group.iter().all(|&at| whole[at].starts_with(&first[..*end]));
        let shared = first.match_indices('/').map(|(at, _)| at + 1).take_while(is_shared).last().unwrap_or(0);
        group.iter().for_each(|&at| short[at] = whole[at][shared..].to_owned());
    }
    short
}

pub fn is_python_test_module(name: &str) -> bool {
    name.starts_with("test_") || name.ends_with("_test")
}

/// Turns pytest's dotted class name back into the start of a node id:
/// `tests.test_cart.TestTotals` into `tests/test_cart.py::TestTotals`.
pub fn python_scope(dotted: &str) -> String {
    let parts: Vec<&str> = dotted.split('.').collect();
    let is_class = |part: &&&str| part.starts_with(|c: char| c.is_uppercase()) && !part.ends_with("_test");
    let classes = parts.iter().skip(1).rev().take_while(is_class).count();
    let (module, classes) = parts.split_at(parts.len() - classes);
    let file = format!("{}.py", module.join("/"));
    classes.iter().fold(file, |scope, class| scope + SEPARATOR + class)
}

/// Returns the id that the JUnit case of a pytest node would get, and the node's file.
pub fn pytest_id(nodeid: &str) -> (String, &str) {
    let (path, parameters) = nodeid.split_at(nodeid.find('[').unwrap_or(nodeid.len()));
    let (scope, name) = path.rsplit_once(SEPARATOR).unwrap_or((path, ""));
    let (file, classes) = scope.split_at(scope.find(SEPARATOR).unwrap_or(scope.len()));
    let dotted = file.strip_suffix(".py").unwrap_or(file).replace(['/', '\\'], ".") + &classes.replace(SEPARATOR, ".");
    let mut id = String::new();
    join(&mut id, [&*python_scope(&dotted), &format!("{name}{parameters}")]);
    (id, file)
}

/// Makes an id of the form `Class::Name`. The name may repeat the class, or stand for both where no class is given.
pub fn dotnet_id(class: &str, name: &str) -> String {
    let stem = name.split(['(', ' ', '<', '\\', '/']).next().unwrap_or(name);
    let (class, name) = match (name.strip_prefix(class).and_then(|rest| rest.strip_prefix('.')), stem.rfind('.')) {
        (Some(own), _) => (class, own),
        (None, Some(dot)) if class.is_empty() => (&name[..dot], &name[dot + 1..]),
        (None, _) => (class, name),
    };
    let mut id = String::new();
    join(&mut id, [class, name]);
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_has_one_path_on_every_machine() {
        for path in [
            "/home/runner/work/app/app/tests/a.js",
            r"D:\a\app\app\tests\a.js",
            "/builds/team/app/tests/a.js",
            "/usr/src/app/tests/a.js",
            "file:///Users/dev/code/app/tests/a.js",
            "./tests/a.js",
        ] {
            assert_eq!(workspace_path(path), "tests/a.js", "{path}");
        }
    }

    #[test]
    fn two_files_never_get_one_path() {
        let paths =
            ["/srv/ci/cart/src/a.js", "/srv/ci/user/src/a.js", "/srv/ci/user/src/b.js", "/srv/ci/user/src/b.js"];
        assert_eq!(
            distinct_workspace_paths(paths.into_iter()),
            ["cart/src/a.js", "user/src/a.js", "src/b.js", "src/b.js"]
        );
    }

    #[test]
    fn a_pytest_class_name_becomes_a_node_id() {
        assert_eq!(python_scope("tests.test_cart.TestCart.TestTotals"), "tests/test_cart.py::TestCart::TestTotals");
        assert_eq!(python_scope("Api.test_cart"), "Api/test_cart.py");
    }
}

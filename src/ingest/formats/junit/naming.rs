//! From a case's class, name and file to its test's id.

use super::dialect::Dialect;
use super::suite::Suite;
use crate::ingest::formats::same_text;
use crate::ingest::identity::{self, is_python_test_module, python_scope, workspace_path};
use crate::ingest::renamed;
use crate::model::text::is_script;

#[derive(Default)]
pub struct Naming {
    /// The cases of one class come together, so the start of their ids is worked out once.
    scope: Option<Scope>,
    id: String,
}

struct Scope {
    file: String,
    class: String,
    start_of_id: String,
}

impl Naming {
    /// The id of a case's test. The case may give the dialect away.
    pub fn id(&mut self, dialect: &mut Dialect, suite: &Suite, class: &str, name: &str, file: &str) -> &str {
        let class = dialect.class(class, name);
        // pytest names a module that it could not collect as it would a class.
        let is_module = *dialect == Dialect::Pytest
            && class.is_empty()
            && name.split('.').next_back().is_some_and(is_python_test_module);
        let (class, name) = if is_module { (name, "") } else { (class, name) };

        self.scope.take_if(|scope| !same_text(&scope.class, class) || !same_text(&scope.file, file));
        let scope = self.scope.get_or_insert_with(|| Scope {
            file: file.to_owned(),
            class: class.to_owned(),
            start_of_id: start_of_id(dialect, suite, class, name, file),
        });
        let name = if scope.start_of_id.is_empty() && name.is_empty() { "(unnamed)" } else { name };
        identity::join(&mut self.id, [scope.start_of_id.as_str(), name]);
        &self.id
    }

    pub fn last_id(&self) -> &str {
        &self.id
    }

    /// The next case does not follow the last one that was named.
    pub fn forget_scope(&mut self) {
        self.scope = None;
    }
}

fn start_of_id(dialect: &mut Dialect, suite: &Suite, class: &str, name: &str, file: &str) -> String {
    let path = workspace_path(file);
    let looks_python = name.starts_with("test_") && is_python_class(class);
    if looks_python {
        dialect.notice_python(&suite.hostname);
    }
    let is_python = looks_python || *dialect == Dialect::Pytest;
    let after_path = |part: &str| {
        let mut joined = String::new();
        identity::join(&mut joined, [&*path, part]);
        joined
    };
    match class {
        "" if matches!(dialect, Dialect::Pytest | Dialect::CTest) => String::new(),
        "" => after_path(if suite.path == path { "" } else { &suite.path }),
        _ if is_python && !class.contains('/') => python_scope(class),
        _ if workspace_path(class) == path => path.to_string(),
        _ if class.starts_with('/') => workspace_path(class).into_owned(),
        _ if is_script(class) => class.replace('\\', "/"),
        _ => after_path(class),
    }
}

fn is_python_class(class: &str) -> bool {
    !class.contains('/') && class.split('.').any(is_python_test_module)
}

/// Whether a case of this class gets the same id whichever cases come before it. Outside pytest's reports, the first
/// case of a class decides whether that class is Python's.
pub fn depends_only_on_surroundings(dialect: Dialect, class: &str) -> bool {
    dialect == Dialect::Pytest || !is_python_class(class)
}

/// The class and name of the test, for a case that is named after its hook or subtest.
#[inline]
pub fn whole_test(dialect: Dialect, class: &str, name: &str, file: &str) -> Option<[String; 2]> {
    if !name.ends_with(['"', ')', ']']) || dialect == Dialect::Pytest {
        return None;
    }
    if let Some(name) = renamed::without_mocha_hook(name) {
        return Some([renamed::without_mocha_hook(class).unwrap_or_else(|| class.to_owned()), name]);
    }
    let method = renamed::without_subtest(name)?;
    let is_python =
        file.ends_with(".py") || class.split('.').any(|part| part == "tests" || is_python_test_module(part));
    is_python.then(|| [class.to_owned(), method.to_owned()])
}

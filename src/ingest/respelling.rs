//! How today's readers spell an id that earlier ones stored.

use super::identity::SEPARATOR;
use super::renamed::{without_mocha_hook, without_subtest};
use super::volatile::mask_volatile;
use crate::failure::mask_secrets;
use crate::model::text::split_ordinal;

/// The id that the same test gets today, before any number that tells it from its namesakes.
pub fn respelled(stored: &str) -> String {
    mask_secrets(&mask_volatile(stored)).into_owned()
}

/// If the id names a hook or a subtest, returns the id of the test that it is part of.
pub fn whole_test(stored: &str) -> Option<String> {
    let (id, _) = split_ordinal(stored);
    let (scope, name) = id.split_at(id.rfind(SEPARATOR).map_or(0, |at| at + SEPARATOR.len()));
    let is_python = scope.contains(".py::") || scope.split('.').any(|part| part == "tests");
    let subtest = || without_subtest(name).filter(|_| is_python).map(String::from);
    let name = without_mocha_hook(name).or_else(subtest)?;
    Some(respelled(&format!("{scope}{name}")))
}

/// What a test's id has in common with those of its namesakes, hooks and subtests, under any rules.
pub fn family(id: &str) -> String {
    whole_test(id).unwrap_or_else(|| respelled(split_ordinal(id).0))
}

//! .NET's target frameworks. Each is a variant.

use std::sync::LazyLock;

use regex::Regex;

use crate::ingest::identity::pattern;

/// Whether it is a name such as `net8.0`, `net48` or `net8.0-windows`.
fn is_framework(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i-u:net(?:coreapp)?[0-9]+\.[0-9]+(?:-[a-z]+[0-9.]*)?|net[1-4][0-9]{1,2})$"));
    NAME.is_match(name)
}

/// The framework in an assembly's path: `bin/Release/net8.0/Shop.dll`, or `artifacts/bin/Shop/release_net8.0/Shop.dll`.
pub fn in_path(path: &str) -> Option<String> {
    path.rsplit(['/', '\\', '_']).find(|part| is_framework(part)).map(str::to_lowercase)
}

/// The short name of a framework such as `.NETCoreApp,Version=v8.0`.
pub fn from_long_name(name: &str) -> Option<String> {
    let (family, _) = name.split_once(',')?;
    let (_, version_and_profile) = name.split_once(",Version=v")?;
    let version = version_and_profile.split(',').next()?;
    match family {
        ".NETFramework" => Some(format!("net{}", version.replace('.', ""))),
        ".NETCoreApp" if ["1.", "2.", "3."].iter().any(|old| version.starts_with(old)) => {
            Some(format!("netcoreapp{version}"))
        }
        ".NETCoreApp" => Some(format!("net{version}")),
        _ => None,
    }
}

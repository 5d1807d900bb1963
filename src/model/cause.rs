//! The broad cause of a failure.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Timeout,
    Network,
    Resource,
    Race,
    Assertion,
    /// A remote service answered with this HTTP status.
    Provider(u16),
}

impl Cause {
    /// Reads what [`fmt::Display`] writes.
    pub fn named(name: &str) -> Option<Self> {
        let provider = name.strip_prefix("provider ").and_then(|status| status.parse().ok()).map(Self::Provider);
        let plain = [Self::Timeout, Self::Network, Self::Resource, Self::Race, Self::Assertion];
        provider.or_else(|| plain.into_iter().find(|cause| cause.to_string() == name))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout => f.pad("timeout"),
            Self::Network => f.pad("network"),
            Self::Resource => f.pad("resource"),
            Self::Race => f.pad("race"),
            Self::Assertion => f.pad("assertion"),
            Self::Provider(status) => f.pad(&format!("provider {status}")),
        }
    }
}

impl serde::Serialize for Cause {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn the_names_in_stored_histories_are_read() {
        let causes = [Cause::Timeout, Cause::Network, Cause::Resource, Cause::Race, Cause::Assertion];
        assert_eq!(["timeout", "network", "resource", "race", "assertion"].map(Cause::named), causes.map(Some));
        assert_eq!(Cause::named("provider 529"), Some(Cause::Provider(529)));
        assert_eq!(Cause::named("provider"), None);
    }
}

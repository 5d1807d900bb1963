//! What the names of folders and files say about a report's run.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use super::series::Turn;
use crate::ingest::clean::commit;
use crate::ingest::identity::pattern;
use crate::ingest::report::RunFacts;
use crate::ingest::source::Location;
use crate::model::text::is_hash;

/// What a path suggests. A run's name only groups reports: its identity comes from their content.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub run_name: Option<String>,
    pub facts: RunFacts,
}

const EXTENSIONS: [&str; 10] = [".gz", ".tgz", ".tar", ".zip", ".xml", ".json", ".jsonl", ".trx", ".csv", ".out"];

/// A file's name without the extensions of reports and archives.
pub fn stem(name: &str) -> &str {
    EXTENSIONS.iter().fold(name, |name, extension| name.strip_suffix(extension).unwrap_or(name))
}

/// Whether a folder is named after the moment at which a runner made it.
pub fn is_time_of_day(name: &str) -> bool {
    name.starts_with("20") && name.bytes().filter(u8::is_ascii_digit).count() == "YYYYMMDDhhmmss".len()
}

/// The words of a name that could tell one job from another: `junit-sqlite-2.xml` gives `sqlite`.
pub fn job_words(name: &str) -> String {
    const GENERIC: [&str; 13] = [
        "junit",
        "test",
        "tests",
        "result",
        "results",
        "report",
        "reports",
        "artifact",
        "artifacts",
        "output",
        "shard",
        "part",
        "of",
    ];
    let name = stem(name).to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !is_hash(word));
    let words =
        words.flat_map(|word| word.split(char::is_numeric)).filter(|word| !word.is_empty() && !GENERIC.contains(word));
    words.collect::<Vec<_>>().join("-")
}

/// Reads the usual names: `run-12`, `8841203917`, `attempt-2`, `junit-windows-latest`, `py3.12`.
pub fn guess(location: &Location) -> Hints {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?x-u) \b(?: attempt[-\ ]?(?<attempt> \d{1,3} )",
            r"| (?<run> (?: run | build | pipeline | nightly )[-\ \#]?\d+ (?: -\d\d-\d\d )? )",
            r"| (?<run_number> \d{9,} ) - (?<run_attempt> \d ) $",
            r"| (?<folder_run> \d{4}-\d\d-\d\d (?: [-t\ ][\d:.-]{4,}z? )? | \d{6,} | [0-9a-f]{40} )",
            r"| (?<variant> macos-\d\d | (?: ubuntu | linux | windows | win32 | win64 | macos | osx | darwin | debian | alpine | freebsd )",
            r"    (?: -latest | -\d\d\.\d\d | -20\d\d )?",
            r"  | android | ios | chrome | chromium | firefox | webkit | safari | arm64 | aarch64 | x86-64 | x64 | amd64",
            r"  | (?: py | python | pypy | node | jdk | java | go | ruby | php | net | dotnet | pg | postgres | mysql )",
            r"    (?: \d+ (?: \.\d+ )* | -\d+ (?: \.\d+ )+ | -\d\d )",
            r"  | \d\d?\.(?: \d\d? | x ) ) )\b",
        ))
    });
    let mut run_names = Vec::new();
    let mut variants = Vec::new();
    let mut facts = RunFacts::default();
    let turn = Turn::of(&location.parts);
    for (depth, name) in location.parts.iter().enumerate().filter(|(depth, _)| !turn.parts.contains(depth)) {
        let is_folder = depth < location.folders().len();
        // The rest of such a name is a class, which may well be called `WindowsTest`.
        if name.starts_with("TEST-") {
            continue;
        }
        for found in WORDS.captures_iter(&stem(name).to_lowercase().replace('_', "-")) {
            let text = |group| found.name(group).map(|text| text.as_str().to_owned());
            // Runners put times and random numbers into the names of one run's files, so those count only in a folder's.
            let in_folder = |group| text(group).filter(|_| is_folder);
            let attempt = text("attempt").or(in_folder("run_attempt"));
            facts.run_attempt = attempt.and_then(|number| number.parse().ok()).or(facts.run_attempt);
            run_names.extend(text("run").or(in_folder("run_number")).or(in_folder("folder_run")));
            variants.extend(text("variant").filter(|variant| !variants.contains(variant)));
        }
    }
    run_names.dedup();
    facts.add_variant(&variants.join("-"));
    Hints { run_name: Some(run_names.join("/")).filter(|name| !name.is_empty()), facts }
}

/// `--layout`: a pattern such as `{run}/junit-{variant}` for the start of each path below a source.
#[derive(Clone, Debug)]
pub struct Layout(Regex);

impl FromStr for Layout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FIELDS: [&str; 6] = ["run", "attempt", "variant", "commit", "branch", "shard"];
        // Splitting at braces gives literal text and field names in turn.
        let piece = |(index, piece): (usize, &str)| match piece {
            _ if index % 2 == 0 => Ok(regex::escape(piece).replace(r"\*", "[^/]*")),
            "attempt" => Ok("(?<attempt>[0-9]+)".to_owned()),
            field if FIELDS.contains(&field) => Ok(format!("(?<{field}>[^/]+?)")),
            field => Err(format!("`{{{field}}}` is not one of: {{{}}}", FIELDS.join("}, {"))),
        };
        let pieces: String =
            text.trim_matches('/').split(['{', '}']).enumerate().map(piece).collect::<Result<_, _>>()?;
        let extensions = EXTENSIONS.map(regex::escape).join("|");
        Regex::new(&format!("^{pieces}(?:{extensions})*(?:/|$)"))
            .map(Self)
            .map_err(|_| "a field may appear only once".to_owned())
    }
}

impl Layout {
    /// Fits the path below the source, or failing that the same with the source's own name in front.
    pub fn read(&self, location: &Location) -> Option<Hints> {
        let parts = &location.parts;
        let fewest_parts = location.below_source.clamp(1, parts.len().max(1));
        let last_parts = |count: usize| parts[parts.len() - count..].join("/");
        let paths: Vec<String> = (fewest_parts..=parts.len()).map(last_parts).collect();
        let found = paths.iter().find_map(|path| self.0.captures(path))?;
        let text = |field| found.name(field).map(|text| text.as_str().to_owned());
        let facts = RunFacts {
            run_attempt: text("attempt").and_then(|number| number.parse().ok()),
            commit_sha: text("commit").as_deref().and_then(commit),
            branch: text("branch"),
            variant: text("variant"),
            ..RunFacts::default()
        };
        Some(Hints { run_name: text("run").or(text("commit")), facts })
    }
}

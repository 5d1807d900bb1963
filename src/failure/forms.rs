//! Credentials known by the syntax around them: a command's argument, an XML element, a database's address.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::pairs;
use super::patterns::{built_in_finder, built_in_pattern};

/// Each of these words stands for a piece of a pattern in [`FORMS`].
const PIECES: [(&str, &str); 5] = [
    // The rest of a command, which may go on after a backslash, up to the start of an argument.
    ("MORE", r#"(?:[^\n]|\\\n)*?[ \t"']"#),
    // What parts two arguments, in a shell or in a printed list.
    ("GAP", r#"(?:["'], ?|[ \t]+)"#),
    ("ARGUMENT", r#"(?:\\?"([^"\n]*?)\\?"|'([^'\n]*)'|([^\s"']+))"#),
    ("QUOTED", r#"b?(?:\\?"([^"\n]*?)\\?"|'([^'\n]*)')"#),
    // A short number after the colon is a group, as in `--user 1000:1000`.
    ("LOGIN", r#"(?:"[^\s:"]*:([^"\n]+)"|'[^\s:']*:([^'\n]+)'|[^\s:"']*:([^\s"']*[^\s"'0-9][^\s"']*|[0-9]{6,}))"#),
];

/// Each form's clues, of which a text must hold one in any case, and its pattern.
/// The last group that takes part is the credential. A group called `name` must be a credential's name.
#[rustfmt::skip]
const FORMS: &[(&[&str], &str)] = &[
    // curl -u ann:secret
    (&["curl"], r"\bcurl\bMORE-[a-zA-Z]*[uU]GAP?LOGIN"),
    (&["-user", "--auth"], r"--(?:user|proxy-user|auth)(?:GAP|=)LOGIN"),
    // deploy --db-password secret
    (&["-pass", "-token", "-secret", "-key", "-apikey", "storepass", "-oauth2"],
     r#"(?:^|[\s"'])--?(?:[a-z0-9]+-)*(?:pass(?:word|wd|phrase)?|token|secret|(?:api|access|secret)-?key|(?:store|key)pass|oauth2-bearer)GAPARGUMENT"#),
    (&["pass:"], r#"-pass(?:in|out|word)?GAP["']?pass:([^\s"']+)"#),
    // Short options, which mean a password only to these programs.
    (&["mysql", "mariadb"], r"\b(?:mysql|mariadb)[a-z-]*\bMORE-pARGUMENT"),
    (&["sshpass"], r"\bsshpassGAP['\x22]?-pGAP?ARGUMENT"),
    (&["login", "mongo"], r"\b(?:(?:docker|podman|registry|az|oc|cf)GAP['\x22]?login|mongo(?:sh|dump|restore|import|export))\bMORE-pGAPARGUMENT"),
    (&["sqlcmd"], r"\bsqlcmd\bMORE-PGAP?ARGUMENT"),
    (&["redis-cli"], r"\bredis-cli\bMORE-aGAPARGUMENT"),
    // scott/secret@db, and Go's ann:secret@tcp(db)
    (&["jdbc:oracle"], r#"(?i:jdbc:oracle):\w+:[^\s/@:]+/(?:"([^"\n]+)"|([^\s"]+))@"#),
    (&["sqlplus", "expdp", "impdp"], r#"\b(?:sqlplus|expdp|impdp)(?: +-\w+)* +\w+/([^\s@"']+)"#),
    (&["@tcp(", "@unix("], r#"\w:([^\s:"'][^\s"']*)@(?:tcp|unix)\("#),
    // SQL, and a .netrc file.
    (&["identified "], r"(?:IDENTIFIED(?: WITH \w+)? BY ARGUMENT|identified(?: with \w+)? by QUOTED)"),
    (&["password '"], r"\b(?:PASSWORD|(?i:with|encrypted|login) password) QUOTED"),
    (&["machine "], r"\bmachine \S+\s+login \S+\s+password (\S+)"),
    // <password>secret</password>, also where the XML is escaped.
    (&["</"], r"<(?<name>[\w.:-]+)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[([^\n]*?)\]\]>|([^<\n]*[^<\s]))\s*</"),
    (&["&lt;/"], r"&lt;(?<name>[\w.:-]+)&gt;([^<\n]*?)&lt;/"),
    // A name and its value as two attributes, two members or two lines of YAML.
    (&["value"], r#"\b(?i:name|key)\\?["']? ?[=:] ?\\?["']?(?<name>[\w.:-]+)\\?["']?,?\s*\\?["']?(?i:value)\\?["']? ?[=:] ?ARGUMENT"#),
    (&["type=\"password"], r#"type="password"[^<>]*\svalue=QUOTED"#),
    (&["form-data"], r#"form-data; name="(?<name>[\w.-]+)"(?:(?:\r?\n){2}([^\r\n]+)|(?:\\r\\n){2}([^\\\n]+))"#),
    // ('X-Api-Key', 'secret1'). With no digit it may as well be a list of fields.
    (&["', ", "\", ", "\",\"", "','"], r#"[(\[]b?["']#?(?<name>[\w.-]+)["'], ?b?["']([^\s"']*[0-9][^\s"']*)["'][)\]]"#),
    // auth=('ann', 'secret')
    (&["auth=(", "auth(", "credential(", "credentials("], r#"(?:\bauth=|(?:Basic|Digest)Auth|(?:Network|Password)Credentials?)\(["'][^"'\n]*["'], ?QUOTED"#),
    // What a browser test types into a password field.
    (&[".fill(", ".type(", "keys("], r#"(?i:password)["'\]]*\)\.(?:fill|type|sendKeys|send_keys)\(QUOTED"#),
    // Pairs inside a URL's parameter, or inside HTML.
    (&["%3d"], r#"(?<name>[\w-]+)%3[Dd]([^\s&"']+?)(?:%26|[\s&"']|$)"#),
    (&["&quot;"], r"(?<name>[\w-]+)&quot; ?: ?&quot;([^\n]*?)&quot;"),
    // Names that are a credential's only with such a value: a mail client's `pass`, and a registry's `auth`.
    (&["pass:", "pass\"", "pass'"], r#"[\s{,]["']?pass["']?: ?["']([^\s"']+)["']"#),
    (&["\"auth"], r#""auth\\?": ?\\?"([A-Za-z0-9+/]{16,}=*)"#),
    // What a step tells CI to hide.
    (&["::add-mask::", "task.setsecret"], r"(?:::add-mask::|##vso\[task\.setsecret\])([^\n]+)"),
];

/// These words follow an option in a sentence or in a program's help, as in "--password is required".
#[rustfmt::skip]
const PROSE: [&str; 28] = [
    "is", "was", "or", "and", "to", "for", "in", "on", "with", "not", "must", "may", "can", "cannot", "requires",
    "needs", "option", "flag", "argument", "parameter", "value", "text", "instead", "when", "if", "password", "token",
    "secret",
];

/// Finds the clues of all forms in one pass.
struct Clues {
    finder: AhoCorasick,
    /// For each clue of the finder, this holds the position of its form in [`FORMS`].
    forms: Vec<usize>,
}

static CLUES: LazyLock<Clues> = LazyLock::new(|| {
    let clues = FORMS.iter().flat_map(|(clues, _)| clues.iter().copied());
    let forms = FORMS.iter().enumerate().flat_map(|(form, (clues, _))| clues.iter().map(move |_| form));
    let finder = built_in_finder(AhoCorasick::builder().ascii_case_insensitive(true), clues);
    Clues { finder, forms: forms.collect() }
});

/// A pattern is compiled only once its clue is seen, so that most runs pay for none.
fn pattern(form: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; FORMS.len()] = [const { OnceLock::new() }; FORMS.len()];
    let compile = || {
        let spelled = PIECES.iter().fold(FORMS[form].1.to_owned(), |text, (word, piece)| text.replace(word, piece));
        // ASCII words compile and match many times faster than Unicode's.
        built_in_pattern(&spelled.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]"))
    };
    COMPILED[form].get_or_init(compile)
}

/// Finds where the credentials are in a text.
pub(super) fn secret_values(text: &str) -> Vec<Range<usize>> {
    let mut is_hinted = [false; FORMS.len()];
    for clue in CLUES.finder.find_overlapping_iter(text) {
        is_hinted[CLUES.forms[clue.pattern().as_usize()]] = true;
    }
    let patterns = (0..FORMS.len()).filter(|&form| is_hinted[form]).map(pattern);
    let secret = |found: regex::Captures| {
        let value = found.iter().flatten().last()?;
        let is_secret = match found.name("name") {
            Some(name) => pairs::is_secret_pair(name.as_str(), value.as_str()),
            None => is_literal(value.as_str()),
        };
        is_secret.then(|| value.range())
    };
    patterns.flat_map(|pattern| pattern.captures_iter(text)).filter_map(secret).collect()
}

/// Whether an argument is a value, and not the next option, a shell's variable or the rest of a sentence.
fn is_literal(argument: &str) -> bool {
    let word = argument.trim_end_matches(['.', ',', ':', ')', ']']);
    let is_variable =
        word.strip_prefix('$').is_some_and(|name| name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_'));
    let is_prose = PROSE.iter().any(|prose| prose.eq_ignore_ascii_case(word));
    !(word.starts_with("--") || is_variable || is_prose || pairs::is_placeholder(argument))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::{MASK, secrets::mask};

    #[test]
    fn every_pattern_compiles_and_has_a_group_for_the_credential() {
        for (form, (_, source)) in FORMS.iter().enumerate() {
            assert!(pattern(form).captures_len() > 1, "{source}");
        }
    }

    #[test]
    fn credentials_are_masked_in_each_form() {
        for place in [
            "curl -u admin:§ https://api.example.com",
            "+ curl -sS \\\n  -u 'admin:§' https://api.example.com",
            "Command '['curl', '-su', 'admin:§', 'https://example.com']' returned 22",
            "http --auth ann:§ example.com",
            "migrate --db-password § --force",
            "['deploy', '--token', '§']",
            "keytool -list -storepass §",
            "openssl rsa -passin pass:§ -in a.pem",
            "mysql -h db -uroot -p§ shop",
            "sshpass -p '§' ssh -p 22 host",
            "docker login -u ann -p § registry.example.com",
            "sqlcmd -S db -U sa -P \"§\"",
            "redis-cli -h cache -a § ping",
            "jdbc:oracle:thin:scott/§@db:1521:shop",
            "sqlplus -s scott/§@db",
            "dial root:§@tcp(db:3306)/shop",
            "CREATE USER ann IDENTIFIED BY '§';",
            "ALTER ROLE ann WITH PASSWORD '§';",
            "machine example.com\n  login ann\n  password §",
            "<server><username>ann</username><password>§</password></server>",
            "<wsse:Password Type=\"PasswordText\">§</wsse:Password>",
            "<apiKey>\n  <![CDATA[§]]>\n</apiKey>",
            "&lt;password&gt;§&lt;/password&gt;",
            "<add key=\"ApiKey\" value=\"§\"/>",
            "{\"name\": \"DB_PASSWORD\", \"value\": \"§\"}",
            "- name: DB_PASSWORD\n  value: §\n",
            "<input type=\"password\" id=\"a\" value=\"§\">",
            "Content-Disposition: form-data; name=\"password\"\n\n§\n--",
            "headers=[(b'host', b'a'), (b'x-api-key', b'§')]",
            "get(url, auth=('ann', '§'))",
            "getByLabel('Password').fill('§')",
            "next=%2Flogin%3Fpassword%3D§%26a%3D1",
            "{&quot;password&quot;:&quot;§&quot;}",
            "::add-mask::§",
            "curl --user 4711:§ example.com",
            "auth: { user: 'ann', pass: '§' }",
            "{\"X-Api-Key\":[\"§\"]}",
            "map[Accept:[*/*] X-Api-Key:[§]]",
            "GET /cart;jsessionid=§ 200",
        ] {
            let masked = place.replace('§', MASK);
            assert_eq!(mask(&place.replace('§', "hunter2!x")), masked);
            assert_eq!(mask(&masked), masked);
        }
    }

    #[test]
    fn a_registry_login_is_masked() {
        assert_eq!(mask(r#"{"auth": "YW5uOmh1bnRlcjIheA=="}"#), r#"{"auth": "[masked]"}"#);
    }

    #[test]
    fn what_only_looks_like_them_is_left_alone() {
        for text in [
            "curl --url http://localhost:80/a --user-agent shop:1",
            "curl -u ann:$API_TOKEN example.com",
            "docker run --user 1000:1000 -p 80:80 mysql",
            "mysql -u root -p shop --port 3306",
            "--password is required; see --token TOKEN or --secret <file>",
            "docker login --password-stdin example.com",
            "jdbc:oracle:thin:@//db:1521/shop",
            "<token>IDENT</token><name>ann</name><password></password>",
            "missing fields: ['password', 'email']",
            "{\"name\": \"retries\", \"value\": \"hunter2\"}",
            "{\"pass\": 12, \"auth\": \"oauth\"}",
            "the row identified by its key",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}

//! The parts of a test's name that change from run to run, or from machine to machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::identity::{SEPARATOR, pattern, workspace_path};
use crate::model::text::{is_script, one_line};

/// An id without object hashes, addresses, browser versions and the folder of the checkout.
pub fn mask_volatile(id: &str) -> String {
    let id = one_line(id);
    let id = mask_addresses(&id);
    let mut parts: Vec<&str> = id.split(SEPARATOR).collect();
    let title = parts.pop().map(mask_title);
    let masked: Vec<Cow<str>> = parts.into_iter().map(mask_scope).chain(title).collect();
    masked.join(SEPARATOR)
}

/// Masks what a default `toString`, `repr` or `inspect` prints, and keeps real parameters such as `0xff`.
fn mask_addresses(id: &str) -> Cow<'_, str> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"(?x-u) (?<class> (?: \b[A-Z]\w* | \$[\w/]+ | \[[A-Z] | ; ) @ ) [0-9a-f]{5,8} (?<end> [\ ,;:)\]}>"] | $ )"#,
            r"| (?<address> (?: \bat[\ _] )  0x ) [0-9a-fA-F]{7,16} \b",
            r"| (?<lambda> \$\$Lambda ) (?: \$\d+ )? / (?: 0x )? [0-9a-f]+ (?: @[0-9a-f]+ )?",
            r"| (?<pointer> \b0x ) (?: c000 | 14000 | 7f[0-9a-f]{4} ) [0-9a-f]{6} \b",
            // Ruby's `#<Shop::Guest:0x…>` and `#<#<Class:0x…>:0x…>`, and Apple's `<Shop.Guest: 0x…>`.
            r"| (?<object> (?: \#<[\w:]+ | > ) :0x | <[A-Z_][\w.]*:\ 0x ) [0-9a-f]{8,16} \b",
            r"| (?<process> \# (?: PID | Port | Reference ) < ) \d+ (?: \.\d+ )+",
        ))
    });
    if !id.contains('@') && !id.contains("0x") && !id.contains('<') {
        return Cow::Borrowed(id);
    }
    ADDRESS.replace_all(id, "${class}${address}${lambda}${pointer}${object}${process}*${end}")
}

/// Masks the name of a file, class or suite.
fn mask_scope(scope: &str) -> Cow<'_, str> {
    if is_windows_path(scope) { workspace_path(scope) } else { mask_browser_version(scope, |_| true) }
}

/// A title may be about a path or a browser, so only the forms that runners write are changed.
fn mask_title(title: &str) -> Cow<'_, str> {
    let is_absolute = is_windows_path(title) || title.starts_with('/');
    if is_absolute && is_script(title) && (title.contains(".test.") || title.contains(".spec.")) {
        return workspace_path(title);
    }
    // Testem writes `Chrome 131.0 - Cart: syncs`.
    mask_browser_version(title, |found| &found["end"] == " - ")
}

/// Whether it starts with a drive, such as `C:\`.
fn is_windows_path(text: &str) -> bool {
    let path = text.strip_prefix("file:///").unwrap_or(text);
    matches!(path.as_bytes(), [drive, b':', b'\\' | b'/', _, ..] if drive.is_ascii_alphabetic())
}

/// Masks the version in a name that starts with a browser, as those of Karma, Testem, TestCafe and WebdriverIO do.
fn mask_browser_version(name: &str, is_wanted: impl Fn(&Captures) -> bool) -> Cow<'_, str> {
    static BROWSER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?xi-u) ^ (?<browser> (?: TestCafe\ Tests:\  )? (?: (?: headless | mobile | microsoft | ms ) [\ _]? )?",
            r"  (?: chrome | chromium | firefox | safari | edge | opera | webkit | electron | phantomjs | jsdom | ie )",
            r"  (?: [\ _-]? (?: headless | mobile | webview | canary | nightly | shell ) )* [\ _.-] )",
            r"\d+ (?: [._]\d+ )+ (?: [ab]\d+ )?",
            // The system's version follows, as in `(Mac OS 10.15.7)`.
            r"(?: (?<system> (?: [\ _]\( | \ /\  ) [a-z\ _]+ [\ _] ) \d+ (?: [._]\d+ )+ )?",
            r"(?<end> \ -\  | [\ _.)-] | $ )",
        ))
    });
    let could_match = name.bytes().any(|byte| byte.is_ascii_digit());
    let Some(found) = could_match.then(|| BROWSER.captures(name)).flatten().filter(is_wanted) else {
        return Cow::Borrowed(name);
    };
    let system = found.name("system").map(|system| format!("{}*", system.as_str())).unwrap_or_default();
    let rest = &name[found[0].len()..];
    Cow::Owned(format!("{}*{system}{}{rest}", &found["browser"], &found["end"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_masked(pairs: &[(&str, &str)]) {
        for &(raw, masked) in pairs {
            assert_eq!(mask_volatile(raw), masked);
            assert_eq!(mask_volatile(masked), masked);
        }
    }

    #[test]
    fn hashes_and_addresses_are_masked() {
        assert_masked(&[
            ("applies[1] shop.Rule@5f2e9a1c", "applies[1] shop.Rule@*"),
            ("parses([B@1b6d3586, Rule@4554617c)", "parses([B@*, Rule@*)"),
            ("test_x[<Cart object at 0x7f3a00fb8a71>]", "test_x[<Cart object at 0x*>]"),
            ("runs(Rules$$Lambda$12/0x0000000800c0a@3d4eac69)", "runs(Rules$$Lambda*)"),
            ("TestSend/0xc000123456", "TestSend/0x*"),
            ("is #<Shop::Guest:0x00005612f3e49a70 @id=1>", "is #<Shop::Guest:0x* @id=1>"),
            ("is #<#<Class:0x00007f12f3e49a70>:0x00007f12f3e49a98>", "is #<#<Class:0x*>:0x*>"),
            ("shows(<Shop.View: 0x600000c10a20>)", "shows(<Shop.View: 0x*>)"),
            ("stops #PID<0.312.0>", "stops #PID<*>"),
        ]);
    }

    #[test]
    fn browser_versions_are_masked() {
        assert_masked(&[
            ("Chrome_Headless_131_0_6778_85_(Linux_x86_64).Cart::a", "Chrome_Headless_*_(Linux_x86_64).Cart::a"),
            ("Safari 17.1 (Mac OS 10.15.7)::a", "Safari * (Mac OS *)::a"),
            ("chrome.131_0_6778_85.linux.Cart::a", "chrome.*.linux.Cart::a"),
            ("Firefox 128.0::Firefox 128.0 - Cart: a", "Firefox *::Firefox * - Cart: a"),
        ]);
    }

    #[test]
    fn a_checkouts_folder_is_left_out() {
        assert_masked(&[
            (r"C:\agent\_work\17\s\tests\Cart.Tests.ps1::syncs", "tests/Cart.Tests.ps1::syncs"),
            ("d:/a/shop/shop/test/cart.js::syncs", "test/cart.js::syncs"),
            (r"D:\a\shop\shop\test\cart.test.js", "test/cart.test.js"),
        ]);
    }

    #[test]
    fn real_parameters_are_kept() {
        for id in [
            "test_x[0xdeadbeef]",
            "mails Bob@facade.com",
            "pins lodash@4afe12c",
            "checkout @smoke",
            "agents::Chrome 120.0.1 is detected",
            "test_login[firefox-128.0]",
            r"paths::C:\Windows\system.ini",
            "routes::/static/app.js",
            "edge_1_2x::a",
        ] {
            assert_eq!(mask_volatile(id), id);
        }
    }
}

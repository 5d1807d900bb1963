//! What holds for a failure as a whole.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::signature::TITLE_CHARS;
use super::*;

fn failure(message: &str, trace: &str) -> Failure {
    Failure::new("", message, trace).expect("there is text")
}

fn key(message: &str, trace: &str) -> String {
    failure(message, trace).signature.key
}

fn java(message: &str, frames: &[&str]) -> String {
    let frames: String = frames.iter().map(|frame| format!("\n\tat {frame}")).collect();
    key(message, &format!("{message}\n\tat org.junit.Assert.fail(Assert.java:89){frames}"))
}

#[test]
fn nothing_is_no_failure() {
    assert_eq!(Failure::new(" ", "\x1b[0m", "\r\n"), None);
    assert_eq!(
        Failure::new("Crash", "", "").map(|failure| failure.signature.title),
        Some("Crash with no message or trace".to_owned())
    );
}

#[test]
fn missing_parts_come_from_the_trace() {
    let jest = failure("", "TypeError: db:5432 refused\n    at Object.<anonymous> (/w/a.test.js:4:36)");
    assert_eq!((jest.kind.as_str(), jest.message.as_str()), ("TypeError", "TypeError: db:5432 refused"));
    let go = failure(
        "Failed",
        "=== RUN   TestA\n    a_test.go:13: gateway timed out after 3000 ms\n--- FAIL: TestA (0.00s)",
    );
    assert_eq!(go.signature.title, "gateway timed out after <duration>");
    let panic = "thread 'a' (27205) panicked at src/lib.rs:19:73";
    assert_eq!(failure(panic, &format!("{panic}:\nconnection lost\nnote: run with")).message, "connection lost");
}

#[test]
fn one_cause_in_many_tests_is_one_cluster() {
    let refused = |test: &str, port: u16| {
        let message = format!("ConnectionRefusedError: 127.0.0.1:{port} refused");
        key(&message, &format!("def {test}():\nE   {message}\n\ntests/{test}.py:42: ConnectionRefusedError"))
    };
    assert_eq!(refused("test_cart", 40001), refused("test_login", 51234));
    assert_eq!(refused("test_cart", 40001), key("ConnectionRefusedError: 127.0.0.1:33333 refused", ""));
    let crash = |test| java("java.lang.NullPointerException", &["shop.Cart.total(Cart.java:9)", test]);
    assert_eq!(crash("shop.CartTest.adds(CartTest.java:1)"), crash("shop.OrderTest.ships(OrderTest.java:2)"));
}

#[test]
fn a_bare_assertion_is_known_by_its_place_but_not_its_line() {
    let bare = |frame| java("java.lang.AssertionError", &[frame]);
    assert_eq!(
        bare("shop.CartTest.lambda$adds$0(CartTest.java:10)"),
        bare("shop.CartTest.lambda$adds$1(CartTest.java:99)")
    );
    assert_ne!(bare("shop.CartTest.adds(CartTest.java:10)"), bare("shop.CartTest.removes(CartTest.java:10)"));
    let pytest = failure(
        "assert False",
        "def test_adds():\n>   assert ok\nE   assert False\n\ntests/test_cart.py:9: AssertionError",
    );
    assert_eq!(pytest.signature.title, "assert False in test_adds (test_cart.py)");
}

#[test]
fn compared_values_count_unless_they_are_a_helpers_long_data() {
    let jest = |status| key(&format!("expect(received).toBe(expected)\n\nExpected: 200\nReceived: {status}"), "");
    assert_ne!(jest(404), jest(503));
    let first_line = "expect(received).toBe(expected)";
    let playwright = |status| key(first_line, &format!("Error: {first_line}\n\nExpected: 200\nReceived: {status}"));
    assert_ne!(playwright(404), playwright(503));
    let printed = |name: &str, actual: &str| {
        let message = format!("ComparisonFailure: expected:<function {name}() {{ return 1 }}> but was:<{actual}>");
        java(&message, &["a.PrintTest.check(PrintTest.java:1)", &format!("a.PrintTest.{name}(PrintTest.java:2)")])
    };
    assert_eq!(printed("first", "function first() { }"), printed("second", "function second() { }"));
    assert_ne!(printed("first", "function first() { }"), printed("first", "function first() { return 1; return 1 }"));
}

#[test]
fn root_causes_split_and_thread_dumps_do_not() {
    let wrapped = |root| key("no cart", &format!("a.CartException: no cart\n\tat a.B.c(B.java:1)\nCaused by: {root}"));
    assert_ne!(wrapped("java.io.IOException: disk full"), wrapped("java.sql.SQLException: locked"));
    let fetch =
        |code| key("", &format!("TypeError: fetch failed\n    at f (a.js:1:2) {{\n  [cause]: Error: read {code}"));
    assert_ne!(fetch("ECONNRESET"), fetch("ETIMEDOUT"));
    let dump =
        |name| key("", &format!("TimeoutException: Timed out\n\"{name}\" daemon prio=5\n at a.{name}.run(A.java:1)"));
    assert_eq!(dump("Reaper"), dump("Janitor"));
    let stopped = |frame| java("TestTimedOutException: test timed out after 5 seconds", &[frame, "a.T.t(T.java:1)"]);
    assert_eq!(stopped("a.Db.read(Db.java:1)"), stopped("a.Db.write(Db.java:2)"));
}

#[test]
fn a_credential_survives_nowhere_wherever_the_cut_falls() {
    let material = "Zq7Lm2Xv".repeat(8);
    let block =
        format!("-----BEGIN {0}-----\n{1}-----END {0}-----", "PRIVATE KEY", format!("{material}\n").repeat(700));
    for secret in [block, format!("password={material}"), format!("gh\x1b[0mp_{material}")] {
        for padding in (0..20_000).step_by(509) {
            let text = format!("{} {secret} {}", "a b\n".repeat(padding / 4), "c d\n".repeat(5_000 - padding / 4));
            let stored = format!("{:?}", Failure::new(&text, &text, &text).expect("there is text"));
            assert!(!stored.contains("Zq7"), "{padding}");
        }
    }
}

/// Texts made of the pieces that the rules react to.
fn text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let pieces = prop::sample::select(vec![
        " ", "\n", "\r\n", "\t", "\x1b", "[", "[31m", "[0m", "#x1B", "\\e", "\u{fffd}", "m", "3", "]", "=", ":", "\"", "'", "\\",
        "(", ")", ",", "&", "@", "/", ".", "日", "µs", "password", "token", "Cookie: ", "Authorization: ", "Bearer ", "://",
        "hunter2", "sk-", "Q~", "Zq7Lm2Xv9Tb4Kc8Wn3Rd", MASK, "-----BEGIN ", "-----END ", "PRIVATE KEY", "Failed", "KeyError",
        "\nE   ", "\n\tat a.B.c(B.java:1)", "at ", "\nCaused by: ", "a_test.go:1: ", "panic: ", "thread 'a' panicked at ",
        "Traceback (most recent call last):", "File \"", "expected:<", "> but was:<", "/tmp/", "C:\\", "10:00:00", "Mon ", "503",
    ]);
    let repeats = prop_oneof![4 => Just(1), 1 => 1..400_usize];
    (prop::collection::vec(pieces, 0..24), repeats).prop_map(|(pieces, times)| pieces.concat().repeat(times))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_failure_is_bounded_and_made_again_from_its_own_parts(
        kind in prop_oneof![Just(String::new()), text()],
        message in prop_oneof![1 => Just(String::new()), 3 => text()],
        trace in text(),
    ) {
        let Some(failure) = Failure::new(&kind, &message, &trace) else { return Ok(()) };
        prop_assert!(failure.message.len() <= MESSAGE_LIMIT && failure.trace.len() <= TRACE_LIMIT);
        prop_assert!(failure.signature.title.chars().count() <= TITLE_CHARS && !failure.signature.title.contains('\n'));

        prop_assert_eq!(Failure::new(&failure.kind, &failure.message, &failure.trace), Some(failure));
    }
}

#[test]
fn a_message_that_mentions_a_test_or_a_menu_is_still_the_title() {
    for message in ["worker crashed while running 'a.py::test_x'", "File › Save is not visible"] {
        assert_eq!(Failure::new("", message, "").unwrap().signature.title, message);
    }
}

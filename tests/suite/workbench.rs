//! The workbench, key by key and frame by frame.

use flakedesk::app::{Desk, Home, Settings};
use flakedesk::ingest::{Placement, Progress, Source};
use flakedesk::tui::{Effect, Look};
use insta::assert_snapshot;
use ratatui::style::{Color, Modifier};

use crate::support::screen::{Screen, demo_desk};
use crate::support::script::Script;
use crate::support::{Sandbox, assert_has};

#[test]
fn every_pane_at_two_sizes() {
    for (width, height) in [(80, 24), (160, 48)] {
        let mut screen = Screen::demo(width, height);
        for (pane, keys) in [
            ("backlog", ""),
            ("timeline", "⏎"),
            ("clusters", "⏎"),
            ("trends", "4"),
            ("pilot", "5"),
            ("queue", "L"),
            ("runs", "6⏎"),
            ("failure", "z"),
            ("help", "1?"),
        ] {
            assert_snapshot!(format!("{pane}_{width}x{height}"), screen.press(keys).text());
        }
    }
}

#[test]
fn from_a_test_to_its_cluster_to_another_test_and_back() {
    let mut screen = Screen::demo(120, 36);
    assert_has(&screen.press("/answers faq⏎⏎").text(), "HTTP 529");
    assert_has(&screen.press("⏎").text(), "Hits 3 tests");
    assert_has(&screen.press("⏎g⏎").text(), "╭ tests/assistant/test_llm.py::");
    assert_has(&screen.press("⎋⎋⎋⎋").selection(), "test_answers_faq");
}

#[test]
fn a_label_moves_the_precision_and_can_be_undone() {
    let mut screen = Screen::demo(100, 30);
    assert_has(
        &screen.press("/test_heartbeat⏎n").text(),
        "Labelled test_heartbeat not-flaky · precision of acme-flakes 0.63 → 0.60",
    );
    assert_has(&screen.press("NCI⏎").text(), "Note: CI (lead, 2026-12-18)");
    assert_has(
        &screen.press("uu").text(),
        "Undone: Labelled test_heartbeat not-flaky · precision of acme-flakes 0.60 → 0.63",
    );
    assert_has(&screen.press("u").text(), "Nothing to undo");
}

#[test]
fn a_problem_opens_to_its_tests_and_closes_again() {
    let script = Script::default().many(3, "Stock::t", "..r......r....r.....").test("alone", "....r...............");
    let mut screen = Screen::open(script.desk(), Look::default(), 100, 30);
    assert_has(&screen.selection(), "+ Stock: 3 tests");
    assert_has(&screen.press("j").selection(), "alone");
    assert_has(&screen.press("k⏎jj").selection(), "Stock::t1");
    assert_has(&screen.press("⏎").text(), "╭ Stock::t1");
    assert_has(&screen.press("⎋sG⏎").selection(), "Stock::t1");
    assert_has(&screen.press("⎋").selection(), "+ Stock: 3 tests");
    assert_has(&screen.press("/t2⏎").selection(), "Stock::t2");
}

#[test]
fn keys_typed_ahead_reach_the_test_that_was_searched_for() {
    assert_has(&Screen::demo(100, 30).type_ahead("/lockout⏎f").text(), "Labelled test_lockout flaky");
}

#[test]
fn a_search_is_fuzzy_where_nothing_fits_literally() {
    let mut screen = Screen::demo(100, 30);
    assert_has(&screen.press("/hrtbt").selection(), "test_heartbeat");
    assert_has(&screen.press("zzz").text(), "No test fits");
}

#[test]
fn filters_narrow_the_backlog_and_escape_clears_them() {
    let mut screen = Screen::demo(100, 30);
    assert_has(&screen.press("vjjj⏎").text(), "2 tests with the verdict regression");
    assert_has(&screen.press("⎋VG⏎").text(), "windows ·");
    assert_has(&screen.press("⎋wg⏎").text(), " 7d ");
    assert_has(&screen.press("sG⏎").text(), "sorted by name");
}

#[test]
fn copy_and_browse_ask_the_terminal() {
    let mut desk = demo_desk();
    desk.home = Home::File("history.db".into());
    let mut screen = Screen::open(desk, Look::default(), 80, 24);
    screen.press("y⏎o");
    assert!(
        matches!(&screen.effects[..], [Effect::Copy(id), Effect::Browse(url)] if id.ends_with("::test_rounding") && url.starts_with("https://"))
    );
}

#[test]
fn the_editor_opens_at_the_test() {
    let sandbox = Sandbox::new();
    let mut desk = Script::default().test("com.shop.CartTest::addsItem", "r").desk();
    sandbox
        .write("app/src/test/java/com/shop/CartTest.java", "class CartTest {\n  void addsItem() {}\n}")
        .write("old/com/legacy/CartTest.java", "");
    desk.settings.root = sandbox.path("");
    let mut screen = Screen::open(desk, Look::default(), 80, 24);
    assert!(
        matches!(&screen.press("e").effects[..], [Effect::Edit(file, Some(2))] if file.ends_with("com/shop/CartTest.java"))
    );
}

#[test]
fn runs_from_another_process_arrive_without_moving_the_selection() {
    let sandbox = Sandbox::new();
    let mut screen = Screen::open(Desk::open(&sandbox.db(), Settings::default()).unwrap(), Look::default(), 100, 30);
    assert_has(&screen.text(), "flakedesk ingest PATH");
    sandbox.write("t.csv", Script::default().test("alpha", "rrr").test("beta", ".r.").csv()).ok("ingest t.csv");
    assert_has(&screen.poll().press("j").selection(), "beta");
    sandbox.write("t.csv", Script::default().test("gamma", "   xxx").csv()).ok("ingest t.csv");
    assert_has(&screen.poll().text(), "3 new runs arrived");
    assert_has(&screen.selection(), "beta");
}

#[test]
fn the_first_label_on_inspected_reports_offers_to_save_them() {
    let sandbox = Sandbox::new();
    let sources = vec![Source::memory("t.csv", Script::default().test("alpha", ".r").csv().into_bytes())];
    let desk = Desk::in_memory(
        Home::Memory { sources: sources.clone(), placement: Box::default(), file: sandbox.db() },
        Settings::default(),
    )
    .unwrap();
    desk.ingest(&sources, &Placement::default(), &Progress::default()).unwrap();
    let mut screen = Screen::open(desk, Look::default(), 100, 30);
    assert_has(&screen.press("f").text(), "not in a history yet");
    screen.press("⎋");
    assert!(!sandbox.db().exists());
    screen.press("f⏎");
    assert_has(&sandbox.ok("label export"), "alpha,flaky");
    assert_eq!(sandbox.attempts().len(), 3);
}

#[test]
fn monochrome_keeps_the_selection_and_ascii_keeps_to_ascii() {
    let mut screen = Screen::open(demo_desk(), Look { monochrome: true, ascii: true }, 160, 48);
    for keys in ["", "⏎", "3", "4", "5", "6", "z", "?"] {
        let frame = screen.press(keys).buffer();
        assert!(frame.content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset));
        assert!(frame.content.iter().any(|cell| cell.modifier.contains(Modifier::REVERSED)));
        assert_eq!(screen.text().chars().find(|c| !c.is_ascii()), None);
    }
}

#[test]
fn random_keys_at_random_sizes_never_panic_or_leak_controls() {
    let hostile = "e\u{301}日本語👩‍👩‍👧\u{202e}\x1b[31m\t".repeat(9);
    let script =
        Script::default().runs("..b=").on("wide日本", &hostile, ".r.xy").test("a::b[", "xxx.s").many(12, "t", "..x..");
    let keys: Vec<char> = "jkhlgG[]/123456rz<>JK⏎⏎⏎⎋⎋←→↑↓⇥⌫fnmNFRuysvLOdwbV?é".chars().collect();
    let mut screen = Screen::open(script.desk(), Look::default(), 80, 24);
    let mut seed = 7_u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below
    };
    for _ in 0..1500 {
        let (width, height) = if random(2) == 0 { (random(12), random(8)) } else { (random(130), random(40)) };
        let text = screen.resize(width as u16, height as u16).press(&keys[random(keys.len())].to_string()).text();
        assert!(!text.contains(['\x1b', '\t', '\u{202e}']));
    }
}

#[test]
fn from_a_new_model_to_a_test_that_it_made_worse() {
    let mut screen = Screen::demo(100, 30);
    assert_has(&screen.press("4→j").selection(), "3 tests got worse");
    assert_has(&screen.press("⏎⏎").text(), "╭ tests/assistant/test_llm.py::");
    assert_has(&screen.press("⎋←←").text(), "assuming 30 min per red run");
}

#[test]
fn values_that_differ_only_at_their_ends_are_told_apart_on_a_small_screen() {
    let mut screen = Screen::demo(80, 24);
    assert_has(&screen.press("4→").selection(), "06  ");
    assert_has(&screen.press("j").selection(), "11  ");
}

#[test]
fn the_list_of_failed_runs_follows_the_timelines_cursor() {
    let mut screen = Screen::demo(160, 48);
    assert_has(&screen.press("⏎").text(), "▸ ✗✗  2026-12-18 16:52");
    assert_has(&screen.press("[").text(), "▸ ✗✗  2026-12-18 15:47");
}

#[test]
fn the_backlog_can_be_filtered_by_owner() {
    assert_has(&Screen::demo(100, 30).press("Oj⏎").text(), "3 tests owned by @assistant");
}

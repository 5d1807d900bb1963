//! The key that syncs.

use flakedesk::app::{Desk, Settings};
use flakedesk::tui::{Effect, Look};

use super::{Team, runs, store_run};
use crate::support::screen::Screen;
use crate::support::{Sandbox, assert_has};

fn open(member: &Sandbox) -> Screen {
    let settings = Settings { state_folder: None, ..Settings::load(&member.path("")).unwrap() };
    Screen::open(Desk::open(&member.db(), settings).unwrap(), Look::default(), 100, 30)
}

fn top_line(screen: &mut Screen) -> String {
    screen.text().lines().next().unwrap().to_owned()
}

#[test]
fn one_key_syncs_while_the_others_work_and_the_top_line_tells_of_unshared_work() {
    let team = Team::new();
    let ann = team.member();
    let bob = team.member();
    store_run(&ann, 1);
    store_run(&bob, 2);
    bob.ok("sync");
    let mut screen = open(&ann);
    assert_has(&top_line(&mut screen), "unshared");

    let sync = screen.react('S');
    assert_has(&top_line(screen.press("6")), "syncing");
    assert!(screen.react('S').is_empty(), "a second sync started");
    screen.perform(sync);
    assert_has(&screen.text(), "first push");
    assert_has(&top_line(&mut screen), "2 runs");
    assert!(!top_line(&mut screen).contains("unshared"));

    ann.ok("label C::b flaky");
    assert_has(&top_line(screen.poll()), "unshared");
    let sync = screen.react('S');
    assert!(screen.press("q").effects.is_empty());
    assert_has(&screen.press("S").text(), "Quitting when the sync ends");
    screen.perform(sync);
    assert!(matches!(screen.effects[..], [Effect::Quit]));
    let newcomer = team.newcomer();
    assert_eq!(runs(&newcomer), [1, 2]);
    assert_has(&newcomer.ok("label export"), "flaky");
}

#[test]
fn a_sync_that_cannot_happen_says_why() {
    let ann = Sandbox::new();
    store_run(&ann, 1);
    let mut screen = open(&ann);
    assert!(!top_line(&mut screen).contains("unshared"));
    assert_has(&screen.press("S").text(), "Name the remote first");

    ann.write("flakedesk.toml", "[sync]\nremote = './missing.git'\n");
    let mut screen = open(&ann);
    assert_has(&screen.press("S").text(), "could not reach ./missing.git");
    assert_has(&top_line(screen.press("j")), "sync failed");
}

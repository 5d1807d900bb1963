//! The parts of the docs that are generated from the product.

use crate::support::screen::Screen;
use crate::support::{assert_current, picture};

#[test]
fn the_picture_is_a_real_frame() {
    assert_current("assets/backlog.svg", &picture::svg(&Screen::demo(118, 24).buffer()));
}

#[test]
fn the_list_of_keys_is_the_table_of_bindings() {
    assert_current(
        "assets/manual/keys.md",
        &format!("# Keys\n\n`?` shows the keys of the current pane.\n\n{}", flakedesk::tui::keys::markdown()),
    );
}

//! How often a flake that depends on nothing is said to depend on something.

use flakedesk::model::Rate;

use super::rng::Rng;
use crate::hunt::{go_matrix, labels};

#[test]
fn at_most_one_independent_flake_in_twenty_gets_a_label() {
    let mut rng = Rng::named("dependence");
    for runs in [20, 48, 200] {
        let configs = go_matrix(runs);
        let mut labelled =
            |trial: usize| !labels(&configs, |_| rng.per_mille([50, 150, 300, 500][trial % 4])).is_empty();
        let rate: Rate = (0..600).map(&mut labelled).collect();
        println!("Independent flakes with a label, in {runs} runs: {rate}");
        assert!(rate.value() <= Some(0.05));
    }
}

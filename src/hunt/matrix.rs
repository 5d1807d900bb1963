//! The knobs, and how runs are dealt across their values.

use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{Dimensions, knob};

/// Seven shares no factor with the usual numbers of cells, so a rare value meets all of them.
const RUNS_PER_RARE_VALUE: usize = 7;

/// One knob, and the values that a hunt gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub name: String,
    /// The values to try, of which the first is that of an ordinary run.
    pub values: Vec<String>,
    /// Whether its second value is costly, so that only one run in [`RUNS_PER_RARE_VALUE`] gets it.
    pub is_rare: bool,
    /// Whether it is a variable in the environment.
    pub is_variable: bool,
}

impl Axis {
    pub fn new(name: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values: indexmap::IndexSet<String> = values.into_iter().map(|value| value.to_string()).collect();
        Self { name: name.to_owned(), values: values.into_iter().collect(), is_rare: false, is_variable: false }
    }

    pub fn order() -> Self {
        Self::new(knob::ORDER, ["fixed", "shuffled"])
    }

    pub fn variable(name: &str, values: impl IntoIterator<Item = impl ToString>) -> Result<Self, String> {
        let axis = Self { is_variable: true, ..Self::new(name, values) };
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_free = ![knob::ORDER, knob::PROCESSORS, knob::WORKERS, knob::RACE, knob::HUNT].contains(&name);
        let has_values = !axis.values.is_empty() && axis.values.iter().all(|value| !value.trim().is_empty());
        if is_name && is_free && has_values {
            return Ok(axis);
        }
        Err(format!("`{name}` needs to be a variable's name with its values, such as TZ=UTC,Asia/Tokyo"))
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) = text.split_once('=').ok_or("write it like TZ=UTC,Asia/Tokyo")?;
        Self::variable(name, values.split(','))
    }
}

/// Turns any number into a seed that every runner takes. Some take only 32 bits, and some take 0 for off.
pub fn usable_seed(number: u64) -> u32 {
    const LARGEST_SEED: u64 = 999_999;
    1 + (number % LARGEST_SEED) as u32
}

#[derive(Clone, Debug, PartialEq)]
struct Setting {
    name: String,
    value: String,
    is_changed: bool,
    is_variable: bool,
}

/// One run's value for each knob.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    settings: Vec<Setting>,
    /// The seed for whatever is shuffled.
    pub seed: u32,
}

impl Config {
    /// A knob's value, unless it is that of an ordinary run.
    pub fn changed(&self, knob: &str) -> Option<&str> {
        self.settings
            .iter()
            .find(|setting| setting.name == knob && setting.is_changed)
            .map(|setting| setting.value.as_str())
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        self.settings
            .iter()
            .filter(|setting| setting.is_variable)
            .map(|setting| (setting.name.clone(), setting.value.clone()))
            .collect()
    }

    pub fn dimensions(&self) -> Dimensions {
        let names: Vec<&str> = self.settings.iter().map(|setting| setting.name.as_str()).collect();
        let changed = self.settings.iter().filter(|setting| setting.is_changed).count();
        let summary =
            [(knob::NAMES, names.join(",")), (knob::CHANGED, changed.to_string()), (knob::SEED, self.seed.to_string())];
        let values = self.settings.iter().map(|setting| (setting.name.clone(), setting.value.clone()));
        values.chain(summary.map(|(key, value)| (key.to_owned(), value))).collect()
    }
}

pub struct Matrix {
    pub axes: Vec<Axis>,
    pub seed: u64,
}

impl Matrix {
    /// How many combinations of values there are, not counting the rare ones.
    pub fn cells(&self) -> usize {
        self.axes.iter().filter(|axis| !axis.is_rare).fold(1, |cells, axis| cells.saturating_mul(axis.values.len()))
    }

    fn config(&self, run: usize, mut choose: impl FnMut(&Axis) -> usize) -> Config {
        let setting = |axis: &Axis| {
            let place = choose(axis);
            Setting {
                name: axis.name.clone(),
                value: axis.values[place].clone(),
                is_changed: place > 0,
                is_variable: axis.is_variable,
            }
        };
        let seed = usable_seed(xxh3_64_with_seed(&(run as u64).to_le_bytes(), self.seed));
        Config { settings: self.axes.iter().map(setting).collect(), seed }
    }

    /// Deals the combinations of values in rotation, so that a hunt that is cut short is still balanced.
    pub fn deal(&self, run: usize) -> Config {
        let mut rest = run;
        self.config(run, |axis| {
            if axis.is_rare {
                return usize::from(run % RUNS_PER_RARE_VALUE == RUNS_PER_RARE_VALUE - 1);
            }
            let place = rest % axis.values.len();
            rest /= axis.values.len();
            place
        })
    }

    /// Repeats the knobs of an earlier run, and in the first run its seed too. A history may come from anywhere, so it
    /// only chooses among our own values.
    pub fn repeat(&self, earlier: &Dimensions, run: usize) -> Config {
        let config = self.config(run, |axis| {
            axis.values.iter().position(|value| earlier.get(&axis.name) == Some(value)).unwrap_or(0)
        });
        let seed = earlier.get(knob::SEED).and_then(|seed| seed.parse().ok()).filter(|_| run == 0);
        Config { seed: seed.unwrap_or(config.seed), ..config }
    }
}

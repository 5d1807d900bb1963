//! The knobs, and how runs are dealt across their values.

use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{Dimensions, knob};

/// Seven shares no factor with the usual numbers of cells, so a rare value meets all of them.
const RARE: usize = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub name: String,
    /// The first is that of an ordinary run.
    pub values: Vec<String>,
    /// Its second value is costly, so one run in [`RARE`] gets it.
    pub is_rare: bool,
    /// It is a variable in the environment.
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
        Some(axis)
            .filter(|axis| {
                is_name
                    && is_free
                    && !axis.values.is_empty()
                    && axis.values.iter().all(|value| !value.trim().is_empty())
            })
            .ok_or(format!("`{name}` needs to be a variable's name with its values, such as TZ=UTC,Asia/Tokyo"))
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, values) = text.split_once('=').ok_or("write it like TZ=UTC,Asia/Tokyo")?;
        Self::variable(name, values.split(','))
    }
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
    /// For whatever is shuffled. Never 0, which some tools take for off.
    pub seed: u32,
}

impl Config {
    /// A knob's value, unless it is that of an ordinary run.
    pub fn changed(&self, knob: &str) -> Option<&str> {
        self.settings.iter().find(|own| own.name == knob && own.is_changed).map(|own| own.value.as_str())
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        self.settings.iter().filter(|own| own.is_variable).map(|own| (own.name.clone(), own.value.clone())).collect()
    }

    pub fn dimensions(&self) -> Dimensions {
        let names: Vec<&str> = self.settings.iter().map(|own| own.name.as_str()).collect();
        let changed = self.settings.iter().filter(|own| own.is_changed).count();
        let own =
            [(knob::NAMES, names.join(",")), (knob::CHANGED, changed.to_string()), (knob::SEED, self.seed.to_string())];

        self.settings
            .iter()
            .map(|own| (own.name.clone(), own.value.clone()))
            .chain(own.map(|(key, value)| (key.to_owned(), value)))
            .collect()
    }
}

pub struct Matrix {
    pub axes: Vec<Axis>,
    pub seed: u64,
}

impl Matrix {
    pub fn cells(&self) -> usize {
        self.axes.iter().filter(|axis| !axis.is_rare).fold(1, |cells, axis| cells.saturating_mul(axis.values.len()))
    }

    fn config(&self, run: usize, mut choose: impl FnMut(&Axis) -> usize) -> Config {
        let setting = |axis: &Axis| {
            let at = choose(axis);
            Setting {
                name: axis.name.clone(),
                value: axis.values[at].clone(),
                is_changed: at > 0,
                is_variable: axis.is_variable,
            }
        };
        let seed = 1 + (xxh3_64_with_seed(&(run as u64).to_le_bytes(), self.seed) % 999_999) as u32;
        Config { settings: self.axes.iter().map(setting).collect(), seed }
    }

    /// The cells in rotation, so that a hunt that is cut short is still balanced.
    pub fn deal(&self, run: usize) -> Config {
        let mut rest = run;
        self.config(run, |axis| {
            if axis.is_rare {
                return usize::from(run % RARE == RARE - 1);
            }
            let at = rest % axis.values.len();
            rest /= axis.values.len();
            at
        })
    }

    /// The knobs of an earlier run, and at first its seed too. A history may come from anywhere, so it only chooses among our values.
    pub fn repeat(&self, earlier: &Dimensions, run: usize) -> Config {
        let config = self.config(run, |axis| {
            axis.values.iter().position(|value| earlier.get(&axis.name) == Some(value)).unwrap_or(0)
        });
        let seed = earlier.get(knob::SEED).and_then(|seed| seed.parse().ok()).filter(|_| run == 0);
        Config { seed: seed.unwrap_or(config.seed), ..config }
    }
}

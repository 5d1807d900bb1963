//! When each of a table's reports started. Only the whole column can show whether the day or the month comes first.

use foldhash::HashMap;

use crate::ingest::fault::Problem;
use crate::ingest::recorder::Recorder;
use crate::model::{DayOrder, TimeError, Timestamp};

/// This keeps little for each report and nothing for each row, because every row may have a time of its own.
#[derive(Default)]
pub struct Starts {
    by_report: HashMap<usize, Earliest>,
    /// The orders that some date has proven.
    proven: Vec<DayOrder>,
    /// What to say of the first date that could be read either way, unless another date settles the order.
    doubt: Option<Problem>,
}

struct Earliest {
    if_day_first: Timestamp,
    if_month_first: Timestamp,
    /// The time in the report's last row, which its next row usually repeats.
    last_text: String,
}

impl Starts {
    pub fn note(&mut self, report: usize, text: &str, line: u64) -> Result<(), Problem> {
        if self.by_report.get(&report).is_some_and(|known| known.last_text == text) {
            return Ok(());
        }
        let read = |order| Timestamp::parse(text, Some(order)).map_err(|error| Problem::at(line, error));
        let [if_day_first, if_month_first] = match Timestamp::parse(text, None) {
            Ok(time) => {
                let proof = DayOrder::proven_by([text]).filter(|order| !self.proven.contains(order));
                self.proven.extend(proof);
                [time, time]
            }
            Err(error @ TimeError::Ambiguous(_)) => {
                self.doubt.get_or_insert_with(|| Problem::at(line, error));
                [read(DayOrder::DayFirst)?, read(DayOrder::MonthFirst)?]
            }
            Err(error) => return Err(Problem::at(line, error)),
        };
        let first = Earliest { if_day_first, if_month_first, last_text: String::new() };
        let earliest = self.by_report.entry(report).or_insert(first);
        earliest.if_day_first = earliest.if_day_first.min(if_day_first);
        earliest.if_month_first = earliest.if_month_first.min(if_month_first);
        text.clone_into(&mut earliest.last_text);
        Ok(())
    }

    pub fn finish(self, out: &mut Recorder) -> Result<(), Problem> {
        if let Some(doubt) = self.doubt.filter(|_| self.proven.len() != 1) {
            return Err(doubt);
        }
        let is_day_first = self.proven == [DayOrder::DayFirst];
        for (report, earliest) in self.by_report {
            let start = if is_day_first { earliest.if_day_first } else { earliest.if_month_first };
            out.facts(report).started_by(Some(start));
        }
        Ok(())
    }
}

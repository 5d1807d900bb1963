//! Makes what another history holds fit to store: no controls, no credentials, and nothing out of bounds.
//!
//! What this program stored itself comes through unchanged, so it keeps its identity.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::failure::{Failure, INPUT_LIMIT, Output, mask_secrets};
use crate::ingest::masked_value;
use crate::model::Dimensions;
use crate::model::text::strip_controls;
use crate::store::delivery::{Delivery, FailureText};
use crate::store::{Result, StoreError};

const LONGEST_TEXT: usize = 1 << 20;
/// Times, durations and counts stay below this, so that no sum of them overflows. As a time, it is the year 10000.
const LARGEST_NUMBER: u64 = 253_402_300_800_000 + 86_400_000;

/// A long text is cut, and not refused. A label is never deleted, so one long note would stop every later push.
pub fn text(text: &str) -> String {
    let mut clean = mask_secrets(&strip_controls(text)).into_owned();
    clean.truncate(clean.floor_char_boundary(LONGEST_TEXT));
    clean
}

/// Cleans each text in a JSON document by itself, because masking the whole could break its syntax.
pub fn json(document: &[u8]) -> Result<Vec<u8>> {
    fn clean(value: &mut Value) -> Result<()> {
        match value {
            Value::String(string) => *string = text(string),
            Value::Number(number) if number.as_u64().is_none() => return Err(StoreError::Corrupt),
            Value::Array(items) => items.iter_mut().try_for_each(clean)?,
            Value::Object(fields) => fields.values_mut().try_for_each(clean)?,
            _ => {}
        }
        Ok(())
    }
    let mut value = serde_json::from_slice(document).map_err(|_| StoreError::Corrupt)?;
    clean(&mut value)?;
    Ok(value.to_string().into_bytes())
}

pub fn optional(raw: Option<String>) -> Option<String> {
    raw.as_deref().map(text)
}

pub fn number(number: i64) -> Result<i64> {
    (number.unsigned_abs() <= LARGEST_NUMBER).then_some(number).ok_or(StoreError::Corrupt)
}

/// Masking never makes two tests one, so an id that it changes gets an ordinal of its own.
pub fn test_id(id: &str) -> String {
    let cleaned = text(id);
    if cleaned == id { cleaned } else { format!("{cleaned} #{}", xxh3_64(id.as_bytes()) as u32) }
}

/// Cleans all that a delivery's identity rests on.
pub fn facts(delivery: &mut Delivery) -> Result<()> {
    let has_sound_numbers = delivery.run_attempt > 0 && delivery.parts.iter().all(|part| part.duration_ms >= 0);
    if !has_sound_numbers || delivery.reports.is_empty() {
        return Err(StoreError::Corrupt);
    }
    delivery.variant = text(&delivery.variant);
    for (first, last) in delivery.reports.iter().filter_map(|report| report.span) {
        number(first)?;
        number(last)?;
    }
    for part in &mut delivery.parts {
        number(part.duration_ms)?;
        dimensions(&mut part.dimensions);
    }
    Ok(())
}

fn dimensions(dimensions: &mut Dimensions) {
    for (key, value) in std::mem::take(dimensions) {
        let key = text(&key);
        let value = masked_value(&key, &text(&value));
        dimensions.extend(value.map(|value| (key, value)));
    }
}

/// Cleans the rest of a delivery. That costs more, so it is done only for a delivery that is new.
pub fn texts(delivery: &mut Delivery) -> Result<()> {
    delivery.failures.iter_mut().for_each(failure);
    delivery.own_values.iter_mut().for_each(|attempt| dimensions(&mut attempt.values));
    for (lane, _) in &mut delivery.order {
        lane.worker = optional(lane.worker.take());
        lane.seed = optional(lane.seed.take());
    }
    for mut printed in std::mem::take(&mut delivery.outputs) {
        let raw = Output::from_compressed(printed.deflated).text().map_err(|_| StoreError::Corrupt)?;
        if let Some(output) = Output::new(&raw) {
            printed.deflated = output.compressed().to_vec();
            delivery.outputs.push(printed);
        }
    }
    Ok(())
}

pub fn failure(failure: &mut FailureText) {
    match failure {
        FailureText::Bare { key, title, cause } => {
            *key = text(key);
            *title = text(title);
            *cause = optional(cause.take());
        }
        FailureText::Whole { kind, message, trace } => {
            let mut is_fit = kind.len() + message.len() + trace.len() <= INPUT_LIMIT;
            for part in [&*kind, &*message, &*trace] {
                is_fit &= text(part) == *part;
            }
            // An earlier release may have found another headline, so a text that is fit stays as it is.
            if !is_fit {
                let cleaned = Failure::new(kind, message, trace).map(|new| (new.kind, new.message, new.trace));
                (*kind, *message, *trace) = cleaned.unwrap_or_default();
            }
        }
    }
}

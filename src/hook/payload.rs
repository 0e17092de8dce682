//! The JSON that a harness sends, within the limits of what we read.

use serde_json::Value;

use crate::error::{Code, Error, Result, bail};
use crate::fs::MIB;
use crate::text::BOM;

pub(super) const MAX_PAYLOAD_BYTES: u64 = 32 * MIB;
/// Each takes far more memory than its text, and a hook that runs out of memory lets the call through.
const MAX_VALUES: usize = 250_000;

pub(super) fn parse(bytes: &[u8]) -> Result<Value> {
    check_size(bytes)?;
    let bytes = bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes);
    let json: Value = serde_json::from_slice(bytes).map_err(|fault| invalid(&fault.to_string()))?;
    if !json.is_object() {
        return Err(invalid("it is not a JSON object"));
    }
    Ok(json)
}

pub(super) fn invalid(fault: &str) -> Error {
    Code::PayloadInvalid.error(format!("The harness's payload cannot be read: {fault}."))
}

fn check_size(bytes: &[u8]) -> Result<()> {
    if bytes.len() as u64 > MAX_PAYLOAD_BYTES {
        bail!(
            LimitExceeded,
            "The hook's payload is larger than the limit of 32 MiB. Make the change in smaller steps."
        );
    }
    if bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES {
        bail!(LimitExceeded, "The hook's payload holds more than {MAX_VALUES} values. Make the call in smaller steps.");
    }
    Ok(())
}

/// Near enough: every value but the outermost follows a bracket or a comma.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut rest = json;
    while let Some((byte, after)) = rest.split_first() {
        count += usize::from(b",[{".contains(byte));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    count
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

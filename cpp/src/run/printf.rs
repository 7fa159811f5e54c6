//! Reads the arguments of `printf` from tile memory, and formats them.

use std::sync::LazyLock;

use regex_lite::Regex;
use sprintf::Printf;

use super::Problem;
use super::host::Host;

/// The widest field, and the most digits. Larger ones would let the guest exhaust the host's memory.
const MAX_WIDTH: u32 = 4096;

static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|j|z|t)?(.?)").expect("the pattern is valid")
});

pub(super) fn format(host: &mut Host, format: u32, mut arguments: u32) -> wasmtime::Result<String> {
    let format = String::from_utf8_lossy(&host.text(format)?).into_owned();
    let mut next = |host: &mut Host, bytes: u32| {
        let address = arguments.wrapping_add(bytes - 1) & !(bytes - 1);
        arguments = address.wrapping_add(bytes);
        host.bytes(address, bytes).map(|found| found.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    let (mut text, mut done) = (String::new(), 0);
    for found in CONVERSION.captures_iter(&format) {
        let whole = found.get(0).expect("a match has a span");
        text += &format[done..whole.start()];
        done = whole.end();
        let mut specification = format!("%{}", &found[1]);
        for (prefix, part) in [("", found.get(2)), (".", found.get(3))] {
            let number = match part.map(|part| part.as_str()) {
                Some("*") => i64::from(next(host, 4)? as i32),
                Some(digits) if !digits.is_empty() => digits.parse().unwrap_or(i64::MAX),
                Some(_) if prefix == "." => 0,
                _ => continue,
            };
            specification += &format!("{prefix}{}", number.clamp(-i64::from(MAX_WIDTH), MAX_WIDTH.into()));
        }
        let bits = match found.get(4).map(|length| length.as_str()) {
            Some("ll" | "j") => 64,
            Some("h") => 16,
            Some("hh") => 8,
            _ => 32,
        };
        let (unused, bytes) = (64 - bits, if bits == 64 { 8 } else { 4 });
        let (conversion, value): (_, Box<dyn Printf>) = match &found[5] {
            "%" => ("c", Box::new('%')),
            "d" | "i" => ("d", Box::new((next(host, bytes)? << unused).cast_signed() >> unused)),
            kind @ ("u" | "o" | "x" | "X") => (kind, Box::new(next(host, bytes)? << unused >> unused)),
            "p" => ("s", Box::new(format!("{:#x}", next(host, 4)?))),
            "c" => ("c", Box::new(char::from(next(host, 4)? as u8))),
            "s" => {
                let address = next(host, 4)? as u32;
                ("s", Box::new(String::from_utf8_lossy(&host.text(address)?).into_owned()))
            }
            kind => (kind, Box::new(f64::from_bits(next(host, 8)?))),
        };
        let refuse =
            |_| host.stop(Problem::new("unsupported", format!("`printf` cannot convert `{}`", whole.as_str())));
        text += &sprintf::vsprintf(&(specification + conversion), &[&*value]).map_err(refuse)?;
    }
    Ok(text + &format[done..])
}

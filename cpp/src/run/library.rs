//! The parts of the C library that touch memory or end the program.

use wasmtime::Linker;

use super::host::{Guest, Host, notice};
use super::{Problem, printf};

/// A copy counts as one step for each of this many bytes.
const BYTES_PER_STEP: u32 = 16;

pub(super) fn define(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    for name in ["memcpy", "memmove"] {
        linker.func_wrap("env", name, |mut guest: Guest, to: u32, from: u32, length: u32| {
            let bytes = touch(&mut guest, from, length, false)?.to_vec();
            touch(&mut guest, to, length, true).map(|place| place.copy_from_slice(&bytes)).map(|()| to)
        })?;
    }
    linker.func_wrap("env", "memset", |mut guest: Guest, to: u32, byte: u32, length: u32| {
        touch(&mut guest, to, length, true).map(|place| place.fill(byte as u8)).map(|()| to)
    })?;
    for name in ["memcmp", "bcmp"] {
        linker.func_wrap("env", name, |mut guest: Guest, first: u32, second: u32, length: u32| {
            let bytes = touch(&mut guest, first, length, false)?.to_vec();
            touch(&mut guest, second, length, false).map(|other| bytes[..].cmp(other) as i32)
        })?;
    }
    linker.func_wrap("env", "strlen", |mut guest: Guest, text: u32| {
        guest.data_mut().text(text).map(|text| text.len() as u32)
    })?;
    // LLVM calls the second when no argument is a float, and the third when none is a long double.
    for name in ["printf", "iprintf", "__small_printf"] {
        linker.func_wrap("env", name, |mut guest: Guest, format: u32, arguments: u32| {
            let host = guest.data_mut();
            printf::format(host, format, arguments).and_then(|text| print(host, &text))
        })?;
    }
    linker.func_wrap("env", "puts", |mut guest: Guest, text: u32| {
        let host = guest.data_mut();
        host.text(text).and_then(|text| print(host, &format!("{}\n", String::from_utf8_lossy(&text))))
    })?;
    linker.func_wrap("env", "putchar", |mut guest: Guest, byte: u32| {
        print(guest.data_mut(), &char::from(byte as u8).to_string()).map(|_| byte)
    })?;
    linker.func_wrap(
        "env",
        "__assert_fail",
        |mut guest: Guest, condition: u32, _file: u32, _line: u32, _function: u32| {
            let host = guest.data_mut();
            let message = format!("the assertion `{}` failed", String::from_utf8_lossy(&host.text(condition)?));
            Err::<(), _>(host.stop(Problem::new("assertion", message)))
        },
    )?;
    linker.func_wrap("env", "abort", |mut guest: Guest| {
        Err::<(), _>(guest.data_mut().stop(Problem::new("trap", "the program called `abort`")))
    })?;
    // What the optimiser makes of a 64-bit multiplication whose overflow is tested.
    linker.func_wrap(
        "env",
        "__multi3",
        |mut guest: Guest, to: u32, x_low: u64, x_high: u64, y_low: u64, y_high: u64| {
            let wide = |low, high| u128::from(high) << 64 | u128::from(low);
            let product = wide(x_low, x_high).wrapping_mul(wide(y_low, y_high));
            guest.data_mut().bytes(to, 16).map(|place| place.copy_from_slice(&product.to_le_bytes()))
        },
    )?;
    Ok(())
}

fn touch<'a>(guest: &'a mut Guest, address: u32, length: u32, is_write: bool) -> wasmtime::Result<&'a mut [u8]> {
    guest.data_mut().bytes(address, length)?;
    guest.data_mut().spend((length / BYTES_PER_STEP).into())?;
    notice(guest, address, length, is_write);
    guest.data_mut().bytes(address, length)
}

/// Standard output is kept for reports.
fn print(host: &mut Host, text: &str) -> wasmtime::Result<u32> {
    /// So that a loop which prints reaches the step limit as soon as any other.
    const STEPS: u64 = 1000;
    host.spend(STEPS + text.len() as u64)?;
    if !host.is_quiet {
        // A closed pipe is no fault of the vertex.
        _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
    }
    Ok(text.len() as u32)
}

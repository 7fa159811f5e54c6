//! Where things lie in a Mk2 tile.

/// The lowest address of tile memory.
pub const MEMORY_BASE: u32 = 0x4c000;
/// The start of the interleaved region. Code must lie below it.
pub const INTERLEAVED_BASE: u32 = 0x80000;
/// One past the highest address of tile memory.
pub const MEMORY_END: u32 = 0xe8000;
/// The size of tile memory: 624 KiB.
pub const MEMORY_BYTES: usize = (MEMORY_END - MEMORY_BASE) as usize;
/// The size of one memory bank.
pub const BANK_BYTES: u32 = 0x4000;
/// The banks of a tile.
pub const BANKS: usize = MEMORY_BYTES / BANK_BYTES as usize;
/// The link address of a supervisor vertex. A branch to it ends the vertex.
pub const RETURN_ADDRESS: u32 = MEMORY_BASE;
/// Where the linker puts the first section. Below it lie the stacks.
pub const CODE_BASE: u32 = MEMORY_BASE + 0x3000;
/// The size of the supervisor's stack, which starts at [`MEMORY_BASE`].
pub const SUPERVISOR_STACK_BYTES: u32 = 3008;
/// The size of a worker's stack.
pub const WORKER_STACK_BYTES: u32 = 1216;
/// Where compiled code goes when its stack check fails. It is below memory, so that the branch itself faults.
pub const STACK_OVERFLOW_ADDRESS: u32 = 0x1f000;
/// How far past its placeholder, below memory, an address is still blamed on a missing symbol.
pub const MISSING_SYMBOL_BYTES: u32 = 0x1000;
/// The bits of one address in a packed pair.
pub const PACKED_ADDRESS_MASK: u32 = (1 << 21) - 1;
/// The width of each of the three fields of a stride register.
pub const STRIDE_BITS: u8 = 10;
/// The largest count that the `rpt` counter holds. Higher bits of a count are dropped.
pub const REPEAT_COUNT_MASK: u32 = 0xffff;
/// Worker contexts on a tile.
pub const WORKERS: usize = 6;
/// The 64-bit weights that the workers share.
pub const WEIGHTS: usize = 64;

/// The lowest address in a bank.
pub fn bank_address(bank: u32) -> u32 {
    let plain = MEMORY_BASE + bank * BANK_BYTES;
    let is_second_of_pair = plain >= INTERLEAVED_BASE && plain & BANK_BYTES != 0;
    if is_second_of_pair { plain - BANK_BYTES + 8 } else { plain }
}

/// The number of the bank that holds `address`. In the interleaved region a pair of banks alternates every 8 bytes.
#[inline]
pub fn bank(address: u32) -> u32 {
    let plain = |address: u32| address.wrapping_sub(MEMORY_BASE) / BANK_BYTES;
    if address < INTERLEAVED_BASE {
        plain(address)
    } else {
        plain(address & !(2 * BANK_BYTES - 1)) + (address >> 3 & 1)
    }
}

/// The lowest address that an access may have.
pub const fn lowest_address(interleaved_only: bool) -> u32 {
    if interleaved_only { INTERLEAVED_BASE } else { MEMORY_BASE }
}

/// The signed field 0, 1 or 2 of a stride register.
#[inline(always)]
pub fn stride_field(strides: u32, index: u8) -> i32 {
    (strides << (32 - STRIDE_BITS * (index + 1))).cast_signed() >> (32 - STRIDE_BITS)
}

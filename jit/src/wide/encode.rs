//! Writes a routine as AVX2 machine code, for [`run`](super::run) to call.

use iced_x86::Code::{self, *};
use iced_x86::{Encoder, IcedError, Instruction as Host, MemoryOperand, Register};

use super::allocate::{Allocation, Operand, Placed};
use super::code::{Address, Binary, Instruction, Pointer, Table, Ternary, Unary, VECTOR_BYTES};
use super::run::WAY_OUT_OFFSET;

type Outcome<T = ()> = Result<T, IcedError>;
/// Names a vector register at some width.
type Class = fn(u8) -> Register;

fn register(pointer: Pointer) -> Register {
    match pointer {
        Pointer::Context => Register::RDI,
        Pointer::Weights => Register::RCX,
        Pointer::Constants => Register::RBP,
        Pointer::Scratch => Register::RBX,
        Pointer::Stream(stream) => Register::R8 + u32::from(stream),
    }
}

fn memory(Address { pointer, offset }: Address) -> MemoryOperand {
    MemoryOperand::with_base_displ(register(pointer), offset.into())
}

fn xmm(number: u8) -> Register {
    Register::XMM0 + u32::from(number)
}

fn ymm(number: u8) -> Register {
    Register::YMM0 + u32::from(number)
}

/// A routine that makes `rdx` passes, and moves each stream by its one of `steps` after each. Its constants come
/// first, so the offset of its entry is given too.
pub(super) fn encode(
    allocation: &Allocation,
    constants: &[[u8; VECTOR_BYTES]],
    steps: &[i32],
) -> Outcome<(Vec<u8>, usize)> {
    // Positions count from a `ret` that comes before everything else, for giving up.
    let mut out = Writer { encoder: Encoder::new(64), position: 0 };
    out.put(Host::with(Retnq))?;
    let constants_at = MemoryOperand::with_base_displ(Register::RIP, -(size_of_val(constants) as i64));
    let entry = out.position;
    out.put(Host::with2(Lea_r64_m, register(Pointer::Constants), constants_at)?)?;
    allocation.before.iter().try_for_each(|placed| out.placed(placed))?;
    let top = out.position;
    allocation.body.iter().try_for_each(|placed| out.placed(placed))?;
    for (stream, &step) in (0..).zip(steps).filter(|(_, step)| **step != 0) {
        out.put(Host::with2(Add_rm64_imm32, register(Pointer::Stream(stream)), step)?)?;
    }
    out.put(Host::with1(Dec_rm64, Register::RDX)?)?;
    out.put(Host::with_branch(Jne_rel32_64, top as u64)?)?;
    out.put(Host::with(Retnq))?;
    Ok(([constants.as_flattened(), &out.encoder.take_buffer()].concat(), size_of_val(constants) + entry))
}

struct Writer {
    encoder: Encoder,
    position: usize,
}

impl Writer {
    fn put(&mut self, instruction: Host) -> Outcome {
        self.position += self.encoder.encode(&instruction, self.position as u64)?;
        Ok(())
    }

    fn placed(&mut self, &Placed { ref instruction, result, ref operands }: &Placed) -> Outcome {
        let held = |position: usize| match operands[position] {
            Operand::Register(register) => register,
            Operand::Memory(_) => unreachable!("only a last operand is left in memory"),
        };
        match *instruction {
            Instruction::Load { at, bytes, repeated } => self.put(load(result, at, bytes, repeated)?),
            Instruction::Unary(op, _) => self.put(unary(op, result, operands[0])?),
            Instruction::Binary(op, _) => self.put(binary(op, result, held(0), operands[1])?),
            Instruction::Ternary(op, _) => self.ternary(op, result, [held(0), held(1)], operands[2]),
            Instruction::LookUp { table, bytes, ref indices, staged } => {
                if staged.is_some() {
                    self.put(store(Address { pointer: Pointer::Scratch, offset: 0 }, 16, held(0))?)?;
                }
                self.look_up(result, table, bytes, indices)
            }
            Instruction::Store { at, bytes, .. } => self.put(store(at, bytes, held(0))?),
            Instruction::Call { function, lanes, .. } => {
                let place = Address { pointer: Pointer::Scratch, offset: 0 };
                self.put(store(place, VECTOR_BYTES as u8, held(0))?)?;
                self.put(Host::with2(Mov_r64_imm64, Register::RAX, function as u64)?)?;
                self.put(Host::with2(Mov_r32_imm32, Register::ESI, u32::from(lanes))?)?;
                self.put(Host::with1(Call_rm64, MemoryOperand::with_base_displ(Register::RSP, WAY_OUT_OFFSET))?)?;
                self.put(load(result, place, VECTOR_BYTES as u8, false)?)
            }
            Instruction::GiveUpIf(_) => {
                self.put(Host::with2(VEX_Vptest_ymm_ymmm256, ymm(held(0)), ymm(held(0)))?)?;
                self.put(Host::with_branch(Jne_rel32_64, 0)?)
            }
        }
    }

    fn ternary(&mut self, op: Ternary, to: u8, [x, y]: [u8; 2], z: Operand) -> Outcome {
        let (to, x, y) = (ymm(to), ymm(x), ymm(y));
        let select = |code| match z {
            Operand::Register(z) => Host::with4(code, to, y, ymm(z), x),
            Operand::Memory(at) => Host::with4(code, to, y, memory(at), x),
        };
        match op {
            Ternary::SelectBytes => self.put(select(VEX_Vpblendvb_ymm_ymm_ymmm256_ymm)?),
            Ternary::SelectWords => self.put(select(VEX_Vblendvps_ymm_ymm_ymmm256_ymm)?),
            Ternary::MulAdd | Ternary::MulAddDoubles => {
                if to != x {
                    self.put(Host::with2(VEX_Vmovaps_ymm_ymmm256, to, x)?)?;
                }
                let code = if op == Ternary::MulAdd {
                    VEX_Vfmadd231ps_ymm_ymm_ymmm256
                } else {
                    VEX_Vfmadd231pd_ymm_ymm_ymmm256
                };
                self.put(three(code, [to, y], z, ymm, None)?)
            }
        }
    }

    fn look_up(&mut self, to: u8, table: Table, bytes: u8, indices: &[Address]) -> Outcome {
        let to = xmm(to);
        self.put(Host::with3(VEX_Vpxor_xmm_xmm_xmmm128, to, to, to)?)?;
        let element = match table {
            Table::Guest(at) => MemoryOperand { index: Register::RAX, ..memory(at) },
            Table::Host(address) => {
                self.put(Host::with2(Mov_r64_imm64, Register::RSI, address as u64)?)?;
                MemoryOperand::with_base_index_scale(Register::RSI, Register::RAX, 2)
            }
        };
        let insert = if bytes == 2 { VEX_Vpinsrw_xmm_xmm_r32m16_imm8 } else { VEX_Vpinsrd_xmm_xmm_rm32_imm8 };
        (0u32..).zip(indices).try_for_each(|(lane, &index)| {
            self.put(Host::with2(Movzx_r32_rm16, Register::EAX, memory(index))?)?;
            self.put(Host::with4(insert, to, to, element, lane)?)
        })
    }
}

fn load(to: u8, at: Address, bytes: u8, repeated: bool) -> Outcome<Host> {
    let (code, to) = match (bytes, repeated) {
        (2, _) => (VEX_Vpbroadcastw_ymm_xmmm16, ymm(to)),
        (4, true) => (VEX_Vbroadcastss_ymm_m32, ymm(to)),
        (8, true) => (VEX_Vbroadcastsd_ymm_m64, ymm(to)),
        (16, true) => (VEX_Vbroadcastf128_ymm_m128, ymm(to)),
        (4, false) => (VEX_Vmovss_xmm_m32, xmm(to)),
        (8, false) => (VEX_Vmovsd_xmm_m64, xmm(to)),
        (16, false) => (VEX_Vmovups_xmm_xmmm128, xmm(to)),
        _ => (VEX_Vmovups_ymm_ymmm256, ymm(to)),
    };
    Host::with2(code, to, memory(at))
}

fn store(at: Address, bytes: u8, from: u8) -> Outcome<Host> {
    let (code, from) = match bytes {
        4 => (VEX_Vmovss_m32_xmm, xmm(from)),
        8 => (VEX_Vmovsd_m64_xmm, xmm(from)),
        16 => (VEX_Vmovups_xmmm128_xmm, xmm(from)),
        32 => (VEX_Vmovups_ymmm256_ymm, ymm(from)),
        _ => unreachable!("guests store whole words"),
    };
    Host::with2(code, memory(at), from)
}

fn unary(op: Unary, to: u8, operand: Operand) -> Outcome<Host> {
    // The classes of the result and the operand.
    let [widens, narrows, keeps]: [[Class; 2]; 3] = [[ymm, xmm], [xmm, ymm], [ymm, ymm]];
    let (code, [result, source], immediate) = match op {
        Unary::HalvesToSingles => (VEX_Vcvtph2ps_ymm_xmmm128, widens, None),
        Unary::SinglesToHalves => (VEX_Vcvtps2ph_xmmm128_ymm_imm8, narrows, Some(0)),
        Unary::SinglesToDoubles => (VEX_Vcvtps2pd_ymm_xmmm128, widens, None),
        Unary::DoublesToSingles => (VEX_Vcvtpd2ps_xmm_ymmm256, narrows, None),
        Unary::IntegersToSingles => (VEX_Vcvtdq2ps_ymm_ymmm256, keeps, None),
        Unary::SinglesToIntegers => (VEX_Vcvtps2dq_ymm_ymmm256, keeps, None),
        Unary::ZeroExtendHalves => (VEX_Vpmovzxwd_ymm_xmmm128, widens, None),
        Unary::Sqrt => (VEX_Vsqrtps_ymm_ymmm256, keeps, None),
        Unary::Round(direction) => (VEX_Vroundps_ymm_ymmm256_imm8, keeps, Some(direction)),
        Unary::Broadcast(2) => (VEX_Vpbroadcastw_ymm_xmmm16, widens, None),
        Unary::Broadcast(4) => (VEX_Vpbroadcastd_ymm_xmmm32, widens, None),
        Unary::Broadcast(_) => (VEX_Vpbroadcastq_ymm_xmmm64, widens, None),
        Unary::RepeatQuad(_) => unreachable!("it has become a load"),
        Unary::HighLane => (VEX_Vextractf128_xmmm128_ymm_imm8, narrows, Some(1)),
        Unary::PermuteQuads(by) => (VEX_Vpermpd_ymm_ymmm256_imm8, keeps, Some(by)),
        Unary::ShuffleWords(by) => (VEX_Vpshufd_ymm_ymmm256_imm8, keeps, Some(by)),
        Unary::ShiftRight(by) => (VEX_Vpsrld_ymm_ymm_imm8, keeps, Some(by)),
    };
    match (operand, immediate) {
        (Operand::Register(x), None) => Host::with2(code, result(to), source(x)),
        (Operand::Register(x), Some(immediate)) => Host::with3(code, result(to), source(x), u32::from(immediate)),
        (Operand::Memory(at), _) => Host::with2(code, result(to), memory(at)),
    }
}

fn binary(op: Binary, to: u8, x: u8, y: Operand) -> Outcome<Host> {
    let code = match op {
        Binary::Add => VEX_Vaddps_ymm_ymm_ymmm256,
        Binary::Sub => VEX_Vsubps_ymm_ymm_ymmm256,
        Binary::Mul => VEX_Vmulps_ymm_ymm_ymmm256,
        Binary::Div => VEX_Vdivps_ymm_ymm_ymmm256,
        Binary::Min => VEX_Vminps_ymm_ymm_ymmm256,
        Binary::Max => VEX_Vmaxps_ymm_ymm_ymmm256,
        Binary::Compare(_) => VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
        Binary::MulDoubles => VEX_Vmulpd_ymm_ymm_ymmm256,
        Binary::And => VEX_Vpand_ymm_ymm_ymmm256,
        Binary::NotAnd => VEX_Vpandn_ymm_ymm_ymmm256,
        Binary::Or => VEX_Vpor_ymm_ymm_ymmm256,
        Binary::Xor => VEX_Vpxor_ymm_ymm_ymmm256,
        Binary::AddIntegers => VEX_Vpaddd_ymm_ymm_ymmm256,
        Binary::SubIntegers => VEX_Vpsubd_ymm_ymm_ymmm256,
        Binary::MulIntegers => VEX_Vpmulld_ymm_ymm_ymmm256,
        Binary::AddHalves => VEX_Vpaddw_ymm_ymm_ymmm256,
        Binary::MaxHalves => VEX_Vpmaxuw_ymm_ymm_ymmm256,
        Binary::ExcessOfHalves => VEX_Vpsubusw_ymm_ymm_ymmm256,
        Binary::MinSigned => VEX_Vpminsd_ymm_ymm_ymmm256,
        Binary::MaxSigned => VEX_Vpmaxsd_ymm_ymm_ymmm256,
        Binary::MinUnsigned => VEX_Vpminud_ymm_ymm_ymmm256,
        Binary::Equal => VEX_Vpcmpeqd_ymm_ymm_ymmm256,
        Binary::Greater => VEX_Vpcmpgtd_ymm_ymm_ymmm256,
        Binary::ShiftLeft => VEX_Vpsllvd_ymm_ymm_ymmm256,
        Binary::ShiftRight => VEX_Vpsrlvd_ymm_ymm_ymmm256,
        Binary::ShiftRightSigned => VEX_Vpsravd_ymm_ymm_ymmm256,
        Binary::ShuffleBytes => VEX_Vpshufb_ymm_ymm_ymmm256,
        Binary::PermuteWords => VEX_Vpermd_ymm_ymm_ymmm256,
        Binary::BlendWords(_) => VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
        Binary::Join => return three(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, [ymm(to), ymm(x)], y, xmm, Some(1)),
        Binary::PermuteLanes(_) => VEX_Vperm2f128_ymm_ymm_ymmm256_imm8,
        Binary::Interleave { bytes: 2, high: false } => VEX_Vpunpcklwd_ymm_ymm_ymmm256,
        Binary::Interleave { bytes: 2, high: true } => VEX_Vpunpckhwd_ymm_ymm_ymmm256,
        Binary::Interleave { bytes: 4, high: false } => VEX_Vpunpckldq_ymm_ymm_ymmm256,
        Binary::Interleave { bytes: 4, high: true } => VEX_Vpunpckhdq_ymm_ymm_ymmm256,
        Binary::Interleave { high: false, .. } => VEX_Vpunpcklqdq_ymm_ymm_ymmm256,
        Binary::Interleave { high: true, .. } => VEX_Vpunpckhqdq_ymm_ymm_ymmm256,
    };
    let immediate = match op {
        Binary::Compare(byte) | Binary::BlendWords(byte) | Binary::PermuteLanes(byte) => Some(byte),
        _ => None,
    };
    three(code, [ymm(to), ymm(x)], y, ymm, immediate)
}

/// An instruction with two registers, then memory or a register of `class`, and perhaps an immediate.
fn three(code: Code, [to, x]: [Register; 2], y: Operand, class: Class, immediate: Option<u8>) -> Outcome<Host> {
    match (y, immediate.map(u32::from)) {
        (Operand::Register(y), None) => Host::with3(code, to, x, class(y)),
        (Operand::Register(y), Some(immediate)) => Host::with4(code, to, x, class(y), immediate),
        (Operand::Memory(at), None) => Host::with3(code, to, x, memory(at)),
        (Operand::Memory(at), Some(immediate)) => Host::with4(code, to, x, memory(at), immediate),
    }
}

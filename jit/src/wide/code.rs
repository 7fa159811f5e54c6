//! Straight-line code over unlimited 256-bit registers. Equal instructions are made once.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

/// The bytes of a vector.
pub(crate) const VECTOR_BYTES: usize = 32;

/// The result of the instruction with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Vector(pub(super) u32);

/// What a host register points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Pointer {
    Stream(u8),
    Context,
    Weights,
    Constants,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Address {
    pub(super) pointer: Pointer,
    pub(super) offset: i32,
}

impl Address {
    pub(super) fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// An operation on one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unary {
    HalvesToSingles,
    SinglesToHalves,
    SinglesToDoubles,
    DoublesToSingles,
    IntegersToSingles,
    SinglesToIntegers,
    ZeroExtendHalves,
    Sqrt,
    /// With the host's number for a direction.
    Round(u8),
    /// Repeats the lowest 2, 4 or 8 bytes.
    Broadcast(u8),
    /// Repeats these 8 bytes by a load, after a store that all four share. That leaves the host's shuffle units free.
    RepeatQuad(u8),
    HighLane,
    PermuteQuads(u8),
    ShuffleWords(u8),
    ShiftRight(u8),
}

/// An operation on two vectors, of which the second may be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    /// With the host's number for a relation.
    Compare(u8),
    MulDoubles,
    And,
    /// `!x & y`.
    NotAnd,
    Or,
    Xor,
    AddIntegers,
    SubIntegers,
    MulIntegers,
    /// This and the next two take halves as unsigned integers.
    AddHalves,
    MaxHalves,
    /// `x - y`, or zero if that is negative.
    ExcessOfHalves,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    Equal,
    Greater,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    ShuffleBytes,
    /// Words of `y`, picked by `x`.
    PermuteWords,
    /// Words of `y` where the mask has a bit, and of `x` elsewhere.
    BlendWords(u8),
    /// The low lanes of both.
    Join,
    PermuteLanes(u8),
    /// Interleaves elements of 2, 4 or 8 bytes from the low or high half of each lane.
    Interleave {
        bytes: u8,
        high: bool,
    },
}

/// An operation on three vectors, of which the third may be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ternary {
    /// `x + y * z`, rounded once.
    MulAdd,
    /// The same in doubles.
    MulAddDoubles,
    /// Bytes of `z` where `x` has a top bit, and of `y` elsewhere.
    SelectBytes,
    /// The same for words.
    SelectWords,
}

/// The elements that an [`Instruction::LookUp`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Table {
    /// Indexed by bytes.
    Guest(Address),
    /// Halves, at this host address.
    Host(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Instruction {
    /// Fills the lowest 4, 8, 16 or 32 bytes, or with `repeated` the whole vector from 2, 4, 8 or 16.
    Load {
        at: Address,
        bytes: u8,
        repeated: bool,
    },
    Unary(Unary, Vector),
    Binary(Binary, [Vector; 2]),
    Ternary(Ternary, [Vector; 3]),
    /// Fills the low lane with elements of 2 or 4 bytes, each by a 16-bit index. The indices are read from memory,
    /// after `staged` has been put at the start of the scratch area.
    LookUp {
        table: Table,
        bytes: u8,
        indices: ArrayVec<Address, 8>,
        staged: Option<Vector>,
    },
    Store {
        at: Address,
        bytes: u8,
        value: Vector,
    },
    /// Has the [`Function`](crate::runtime::functions::Function) at this address work on the lowest lanes.
    Call {
        function: usize,
        lanes: u8,
        x: Vector,
    },
    /// Returns with this pass still to make, unless the vector is zero.
    GiveUpIf(Vector),
}

impl Instruction {
    pub(super) fn operands(&self) -> &[Vector] {
        match self {
            Self::Load { .. } => &[],
            Self::Unary(_, value) | Self::Call { x: value, .. } | Self::Store { value, .. } | Self::GiveUpIf(value) => {
                std::slice::from_ref(value)
            }
            Self::Binary(_, operands) => operands,
            Self::Ternary(_, operands) => operands,
            Self::LookUp { staged, .. } => staged.as_slice(),
        }
    }

    pub(super) fn has_result(&self) -> bool {
        !matches!(self, Self::Store { .. } | Self::GiveUpIf(_))
    }

    /// How many bytes it reads if its last operand is in memory, if that may be.
    pub(super) fn memory_operand_bytes(&self) -> Option<u8> {
        match self {
            Self::Unary(Unary::HalvesToSingles | Unary::SinglesToDoubles | Unary::ZeroExtendHalves, _)
            | Self::Binary(Binary::Join, _) => Some(16),
            Self::Binary(..) | Self::Ternary(..) => Some(32),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Code {
    pub(super) instructions: Vec<Instruction>,
    pub(super) constants: Vec<[u8; VECTOR_BYTES]>,
    known: FxHashMap<Instruction, Vector>,
    known_constants: FxHashMap<[u8; VECTOR_BYTES], Vector>,
}

impl Code {
    pub(super) fn add(&mut self, instruction: Instruction) -> Vector {
        *self.known.entry(instruction).or_insert_with_key(|instruction| {
            self.instructions.push(instruction.clone());
            Vector(self.instructions.len() as u32 - 1)
        })
    }

    pub(super) fn load(&mut self, at: Address, bytes: usize) -> Vector {
        self.add(Instruction::Load { at, bytes: bytes as u8, repeated: bytes == 2 })
    }

    pub(super) fn load_repeated(&mut self, at: Address, bytes: usize) -> Vector {
        self.add(Instruction::Load { at, bytes: bytes as u8, repeated: true })
    }

    pub(super) fn unary(&mut self, op: Unary, x: Vector) -> Vector {
        self.add(Instruction::Unary(op, x))
    }

    pub(super) fn binary(&mut self, op: Binary, x: Vector, y: Vector) -> Vector {
        self.add(Instruction::Binary(op, [x, y]))
    }

    pub(super) fn ternary(&mut self, op: Ternary, x: Vector, y: Vector, z: Vector) -> Vector {
        self.add(Instruction::Ternary(op, [x, y, z]))
    }

    /// `op` with the same constant in every word of its second operand.
    pub(super) fn with(&mut self, op: Binary, x: Vector, word: u32) -> Vector {
        let y = self.constant([word; 8]);
        self.binary(op, x, y)
    }

    pub(super) fn constant(&mut self, lanes: impl bytemuck::Pod) -> Vector {
        let bytes: [u8; VECTOR_BYTES] = bytemuck::cast(lanes);
        if let Some(&known) = self.known_constants.get(&bytes) {
            return known;
        }
        let offset = (self.constants.len() * VECTOR_BYTES) as i32;
        self.constants.push(bytes);
        let vector = self.load(Address { pointer: Pointer::Constants, offset }, VECTOR_BYTES);
        self.known_constants.insert(bytes, vector);
        vector
    }
}

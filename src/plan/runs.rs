//! Moves of bytes from one buffer to another, and a compact form for those that are evenly spaced.

/// Consecutive bytes that move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    /// Which buffer, of several, they come from.
    pub(crate) source: u32,
    /// The position of the copy in its step that asks for them, or for the first of them.
    pub(crate) transfer: u32,
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) bytes: u32,
}

/// Pieces of one size at even distances, such as a column of a matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) first: Piece,
    count: u32,
    /// How far `from` and `to` move on. They wrap, and so can go back.
    strides: [u32; 2],
}

impl Run {
    /// Joins neighbours in `pieces` wherever they are evenly spaced.
    pub(super) fn of(pieces: &[Piece]) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for &piece in pieces {
            let joined = runs.last_mut().and_then(|run| {
                let second = [piece.from.wrapping_sub(run.first.from), piece.to.wrapping_sub(run.first.to)];
                let longer =
                    Self { count: run.count + 1, strides: if run.count == 1 { second } else { run.strides }, ..*run };
                (longer.piece(run.count) == piece).then(|| *run = longer)
            });
            if joined.is_none() {
                runs.push(Self { first: piece, count: 1, strides: [0; 2] });
            }
        }
        runs
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece> {
        (0..self.count).map(|index| self.piece(index))
    }

    /// Moves the bytes. The buffers start at the offsets `bases`.
    pub(crate) fn apply(&self, from: &[u8], to: &mut [u8], bases: [u32; 2]) {
        // With a constant size, a piece is one load and one store, and not a call.
        match self.first.bytes {
            2 => self.apply_sized(from, to, bases, 2),
            4 => self.apply_sized(from, to, bases, 4),
            8 => self.apply_sized(from, to, bases, 8),
            bytes => self.apply_sized(from, to, bases, bytes as usize),
        }
    }

    #[inline(always)]
    fn apply_sized(&self, from: &[u8], to: &mut [u8], bases: [u32; 2], bytes: usize) {
        for piece in self.pieces() {
            let (source, target) = ((piece.from - bases[0]) as usize, (piece.to - bases[1]) as usize);
            to[target..target + bytes].copy_from_slice(&from[source..source + bytes]);
        }
    }

    #[inline]
    fn piece(&self, index: u32) -> Piece {
        let moved = |start: u32, stride: u32| start.wrapping_add(stride.wrapping_mul(index));
        Piece { from: moved(self.first.from, self.strides[0]), to: moved(self.first.to, self.strides[1]), ..self.first }
    }
}

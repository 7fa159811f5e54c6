//! NumPy's basic subscripts, such as `[2, 1:-1, ::2]`, and its broadcasting.

use std::iter;

/// Elements of a row-major tensor.
#[derive(Clone, Debug)]
pub(crate) struct View {
    /// The index of the first.
    pub(crate) offset: usize,
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    count: usize,
    /// In elements.
    stride: isize,
}

/// What becomes of a slice that reaches outside its axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Excess {
    Refused,
    /// As in NumPy.
    Cut,
}

/// Consecutive elements of one view, and those in the same places of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stretch {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) len: usize,
}

impl Stretch {
    /// Splits off the first elements, at `most` so many.
    pub(crate) fn take(&mut self, most: usize) -> Self {
        let head = Self { len: self.len.min(most), ..*self };
        *self = Self { from: self.from + head.len, to: self.to + head.len, len: self.len - head.len };
        head
    }
}

impl View {
    /// The part of a tensor that `subscript` selects. An error is a clause for a message.
    pub(crate) fn new(shape: &[usize], subscript: &str, excess: Excess) -> Result<Self, String> {
        let mut indices: Vec<_> = subscript.trim().split_terminator(',').map(str::trim).collect();
        let given = indices.iter().filter(|&&index| !matches!(index, "..." | "None")).count();
        let omitted = iter::repeat_n(":", shape.len().checked_sub(given).ok_or("there are too many indices")?);
        match indices.iter().position(|&index| index == "...") {
            Some(at) => drop(indices.splice(at..=at, omitted)),
            None => indices.extend(omitted),
        }
        let (mut view, mut rest) = (Self { offset: 0, axes: vec![] }, shape);
        for index in indices {
            let (&extent, inner) = match (index, rest.split_first()) {
                ("None", _) => {
                    view.axes.push(Axis { count: 1, stride: 0 });
                    continue;
                }
                ("...", _) | (_, None) => return Err("`...` stands twice".into()),
                (_, Some(split)) => split,
            };
            let ((first, axis), stride) = (along(index, extent, excess)?, inner.iter().product::<usize>());
            view.offset += first * stride;
            view.axes.extend(axis.map(|axis| Axis { stride: axis.stride * stride as isize, ..axis }));
            rest = inner;
        }
        Ok(view)
    }

    pub(crate) fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.count).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.count).product()
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.stretches_to(self).into_iter().flatten().nth(1).is_none()
    }

    /// The index of each element in the tensor.
    pub(crate) fn elements(&self) -> impl Iterator<Item = usize> + use<> {
        self.stretches_to(self).into_iter().flatten().flat_map(|stretch| stretch.from..stretch.from + stretch.len)
    }

    /// Pairs its elements with those of `to`, in stretches as long as both allow, if it can be broadcast to that shape.
    pub(crate) fn stretches_to(&self, to: &Self) -> Option<impl Iterator<Item = Stretch> + use<>> {
        let (extra, own) = self.axes.split_at(self.axes.len().saturating_sub(to.axes.len()));
        extra.iter().all(|axis| axis.count == 1).then_some(())?;
        // A count with a stride for each view, from the innermost out.
        let mut axes = vec![(1, [1, 1])];
        let own = own.iter().rev().copied().chain(iter::repeat(Axis { count: 1, stride: 0 }));
        for (from, &Axis { count, stride }) in own.zip(to.axes.iter().rev()) {
            let strides = match from.count {
                1 => [0, stride],
                same if same == count => [from.stride, stride],
                _ => return None,
            };
            match axes.last_mut() {
                _ if count == 1 => {}
                Some((inner, steps)) if steps.map(|step| step * *inner as isize) == strides => *inner *= count,
                _ => axes.push((count, strides)),
            }
        }
        let (len, starts) = (axes.remove(0).0, [self.offset, to.offset]);
        Some((0..to.len().checked_div(len).unwrap_or(0)).map(move |mut index| {
            let mut at = starts;
            for &(count, strides) in &axes {
                at = [0, 1].map(|side| at[side].wrapping_add_signed((index % count) as isize * strides[side]));
                index /= count;
            }
            Stretch { from: at[0], to: at[1], len }
        }))
    }
}

/// The first position that `index` selects along one axis, and the axis that is left unless it is a plain number.
fn along(index: &str, extent: usize, excess: Excess) -> Result<(usize, Option<Axis>), String> {
    let extent = extent as isize;
    let number = |text: &str| text.parse::<isize>().map_err(|_| format!("`{text}` is not an integer"));
    let from_start = |text: &str| number(text).map(|given| if given < 0 { given + extent } else { given });
    let position = |text: &str, last: isize| {
        let outside = || format!("{text} is out of range for an axis of {extent}");
        Some(from_start(text)?).filter(|position| (0..=last).contains(position)).ok_or_else(outside)
    };
    let (start, end, step) = match index.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        [only] => return Ok((position(only, extent - 1)? as usize, None)),
        [start, end] | [start, end, ""] => (start, end, 1),
        [start, end, step] => (start, end, number(step)?.clamp(-extent - 1, extent + 1)),
        _ => return Err(format!("`{index}` has too many colons")),
    };
    let bound = |text: &str, open| match excess {
        _ if text.is_empty() => Ok(open),
        Excess::Refused => position(text, extent),
        Excess::Cut => Ok(from_start(text)?.clamp(step.signum().min(0), extent)),
    };
    let (first, distance) = match step {
        0 => return Err("a step cannot be zero".into()),
        1.. => bound(start, 0).and_then(|first| Ok((first, bound(end, extent)? - first)))?,
        _ => {
            let first = bound(start, extent)?.min(extent - 1);
            (first, first - bound(end, -1)?)
        }
    };
    let count = (distance.max(0) as usize).div_ceil(step.unsigned_abs());
    Ok((if count == 0 { 0 } else { first as usize }, Some(Axis { count, stride: step })))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those of `numpy.arange(24).reshape(2, 3, 4)`.
    #[test]
    fn subscripts_select_what_numpy_selects() {
        let cases: [(&str, &[usize], &[usize]); 9] = [
            ("1, 2", &[4], &[20, 21, 22, 23]),
            ("..., -1", &[2, 3], &[3, 7, 11, 15, 19, 23]),
            (":, 1:, ::3", &[2, 2, 2], &[4, 7, 8, 11, 16, 19, 20, 23]),
            ("::-1, 0, 3:0:-2", &[2, 2], &[15, 13, 3, 1]),
            ("0, 0, 4::-1", &[4], &[3, 2, 1, 0]),
            ("None, 1, -1, -2,", &[1], &[22]),
            ("0, 2:1", &[0, 4], &[]),
            (":, :, 4:", &[2, 3, 0], &[]),
            ("1, 1, ::99999999999", &[1], &[16]),
        ];
        for (subscript, shape, elements) in cases {
            let view = View::new(&[2, 3, 4], subscript, Excess::Refused).unwrap();
            assert_eq!((&view.shape()[..], &view.elements().collect::<Vec<_>>()[..]), (shape, elements), "{subscript}");
        }
    }

    #[test]
    fn stretches_are_as_long_as_both_views_allow() {
        let stretches = |from: &str, to: &str| {
            let [from, to] = [from, to].map(|subscript| View::new(&[2, 3, 4], subscript, Excess::Refused).unwrap());
            from.stretches_to(&to).map(|all| all.map(|each| (each.from, each.to, each.len)).collect::<Vec<_>>())
        };
        assert_eq!(stretches("0", "1").unwrap(), [(0, 12, 12)]);
        assert_eq!(stretches("0, 0", "1, 1:").unwrap(), [(0, 16, 4), (0, 20, 4)]);
        assert_eq!(stretches(":1, 0, :1", "1, 0, :2").unwrap(), [(0, 12, 1), (0, 13, 1)]);
        assert_eq!((stretches("0, 0", "1, :, 0"), stretches(":, 0", "1, 0")), (None, None));
    }
}

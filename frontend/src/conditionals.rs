//! Nested conditionals, for both `#if` and `.if`.

use crate::Diagnostic;

/// The conditionals that are open, each with the place `P` at which it began.
pub(crate) struct Conditionals<P> {
    open: Vec<Conditional<P>>,
}

struct Conditional<P> {
    opened: P,
    arm: Arm,
    had_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    /// Skipped, though a later arm may be taken.
    Waiting,
    /// Skipped, as all later arms will be.
    Done,
}

impl<P> Default for Conditionals<P> {
    fn default() -> Self {
        Self { open: Vec::new() }
    }
}

impl<P: Copy> Conditionals<P> {
    /// Whether text is being used, not skipped.
    pub(crate) fn active(&self) -> bool {
        self.open.last().is_none_or(|innermost| innermost.arm == Arm::Taken)
    }

    /// Whether the test of a further arm would count, and so must be evaluated.
    pub(crate) fn waiting(&self) -> bool {
        self.open.last().is_some_and(|innermost| innermost.arm == Arm::Waiting)
    }

    pub(crate) fn begin(&mut self, opened: P, holds: bool) {
        let arm = match (self.active(), holds) {
            (false, _) => Arm::Done,
            (true, true) => Arm::Taken,
            (true, false) => Arm::Waiting,
        };
        self.open.push(Conditional { opened, arm, had_else: false });
    }

    /// Begins a further arm. An `else` has no test.
    pub(crate) fn next_arm(&mut self, directive: &str, holds: Option<bool>) -> Result<(), Diagnostic> {
        let innermost = self.open.last_mut().ok_or_else(|| unopened(directive))?;
        if std::mem::replace(&mut innermost.had_else, holds.is_none()) {
            return Err(Diagnostic::error(format!("`{directive}` follows the last arm of its conditional")));
        }
        innermost.arm = match innermost.arm {
            Arm::Waiting if holds == Some(false) => Arm::Waiting,
            Arm::Waiting => Arm::Taken,
            Arm::Taken | Arm::Done => Arm::Done,
        };
        Ok(())
    }

    pub(crate) fn end(&mut self, directive: &str) -> Result<(), Diagnostic> {
        self.open.pop().map(drop).ok_or_else(|| unopened(directive))
    }

    /// Where the innermost open conditional began.
    pub(crate) fn unclosed(&self) -> Option<P> {
        self.open.last().map(|innermost| innermost.opened)
    }

    pub(crate) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Abandons all but the outermost `depth` conditionals.
    pub(crate) fn truncate(&mut self, depth: usize) {
        self.open.truncate(depth);
    }
}

fn unopened(directive: &str) -> Diagnostic {
    Diagnostic::error(format!("`{directive}` has no open conditional to belong to"))
}

//! Makes each operation that reads or gives halves widen and narrow them as the tile does.
//!
//! Left alone, LLVM overflows to infinity, and some of its versions do not round between operations.

use super::{Body, Helpers, debug_place, split_list, split_type, split_vector};

const ARITHMETIC: [&str; 5] = ["fadd", "fsub", "fmul", "fdiv", "frem"];
const CONVERSIONS: [&str; 4] = ["fpext", "fptrunc", "sitofp", "uitofp"];
const FLAGS: [&str; 9] = ["nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "fast", "nneg"];

/// The call that replaces `line`, if that is such an operation.
pub(super) fn lower(line: &str, helpers: &mut Helpers) -> Option<String> {
    let (result, instruction) = line.split_once(" = ")?;
    let (op, mut rest) = instruction.split_once(' ')?;
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| FLAGS.contains(word)) {
        rest = after;
    }
    let (from, rest) = split_type(rest);
    let mut items = split_list(rest);
    let (operands, to) = if ARITHMETIC.contains(&op) {
        (vec![items.next()?, items.next()?], from)
    } else if CONVERSIONS.contains(&op) {
        items.next()?.rsplit_once(" to ").map(|(operand, to)| (vec![operand], to))?
    } else {
        return None;
    };
    if split_vector(from).1 != "half" && split_vector(to).1 != "half" {
        return None;
    }
    let name = format!("@\"ipujit {op} {from} {to}\"");
    helpers.entry(name.clone()).or_insert_with(|| helper(&name, op, operands.len(), from, to));
    let arguments: Vec<_> = operands.iter().map(|operand| format!("{from} {operand}")).collect();
    let place = debug_place(items);
    Some(format!("{result} = call {to} {name}({}){place}", arguments.join(", ")))
}

fn helper(name: &str, op: &str, arity: usize, from: &str, to: &str) -> String {
    let ((lanes, source), (_, target)) = (split_vector(from), split_vector(to));
    let (mut body, mut result) = (Body::default(), "undef".to_owned());
    for lane in 0..lanes.unwrap_or(1) {
        let operand = |index| {
            let whole = format!("%p{index}");
            let part = lanes.map(|_| body.value(format!("extractelement {from} {whole}, i32 {lane}")));
            to_float(&mut body, op, source, &part.unwrap_or(whole))
        };
        let operands: Vec<_> = (0..arity).map(operand).collect();
        let exact =
            if arity == 2 { body.value(format!("{op} float {}", operands.join(", "))) } else { operands.concat() };
        let value = from_float(&mut body, &exact, target);
        result = lanes
            .map(|_| body.value(format!("insertelement {to} {result}, {target} {value}, i32 {lane}")))
            .unwrap_or(value);
    }
    body.define(name, &vec![from; arity], to, &result)
}

fn to_float(body: &mut Body, op: &str, from: &str, value: &str) -> String {
    if from != "half" {
        return body.cast(op, from, value, "float");
    }
    let bits = body.cast("bitcast", "half", value, "i16");
    let word = body.cast("zext", "i16", &bits, "i32");
    body.value(format!("call float @__ipujit_widen(i32 {word})"))
}

fn from_float(body: &mut Body, value: &str, to: &str) -> String {
    if to != "half" {
        return body.cast("fpext", "float", value, to);
    }
    let word = body.value(format!("call i32 @__ipujit_narrow(float {value})"));
    let bits = body.cast("trunc", "i32", &word, "i16");
    body.cast("bitcast", "i16", &bits, "half")
}

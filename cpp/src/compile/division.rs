//! Tests each divisor before the optimiser sees it, since that may assume that none is zero and drop the division.

use super::{Body, Helpers, debug_place, split_list, split_type, split_vector};

const DIVISIONS: [&str; 4] = ["udiv", "sdiv", "urem", "srem"];

/// The test and then `line`, if that divides integers.
pub(super) fn lower(line: &str, helpers: &mut Helpers) -> Option<String> {
    let (op, rest) = line.split_once(" = ")?.1.split_once(' ')?;
    // An exact division is the compiler's own, by the size of a type.
    if !DIVISIONS.contains(&op) || rest.starts_with("exact ") {
        return None;
    }
    let (kind, rest) = split_type(rest);
    let mut items = split_list(rest).skip(1);
    let divisor = items.next().filter(|divisor| !divisor.parse::<i128>().is_ok_and(|constant| constant != 0))?;
    let name = format!("@\"ipujit divisor {kind}\"");
    helpers.entry(name.clone()).or_insert_with(|| helper(&name, kind));
    let place = debug_place(items);
    Some(format!("  call void {name}({kind} {divisor}){place}\n{line}"))
}

fn helper(name: &str, kind: &str) -> String {
    let mut body = Body::default();
    let mut is_zero = body.value(format!("icmp eq {kind} %p0, zeroinitializer"));
    if let (Some(lanes), _) = split_vector(kind) {
        let mask = body.cast("bitcast", &format!("<{lanes} x i1>"), &is_zero, &format!("i{lanes}"));
        is_zero = body.value(format!("icmp ne i{lanes} {mask}, 0"));
    }
    let word = body.cast("zext", "i1", &is_zero, "i32");
    body.effect(format!("call void @__ipujit_check_divisor(i32 {word})"));
    body.define(name, &[kind], "void", "")
}

//! Replaces inline assembly by a call to the emulator.
//!
//! Operand `n` travels in words `2n` and `2n + 1` of the runtime's array. So do immediates, which may become constant
//! only once their function is inlined.

use std::collections::BTreeMap;

use ipujit_frontend::Diagnostic;
use serde::{Deserialize, Serialize};

use super::{Body, Helpers, Nesting, debug_place, split_list, split_type, split_vector};
use crate::{Result, cache};

/// As many as the runtime's array holds.
const MAX_OPERANDS: usize = 32;

/// One `asm` statement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snippet {
    /// In LLVM's form, where `$0` is an operand and `$$` is a dollar.
    pub(crate) text: String,
    pub(crate) operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Operand {
    pub(crate) role: Role,
    pub(crate) bits: u32,
    /// Whether it belongs in the auxiliary registers.
    pub(crate) is_float: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// An output. An early one is written while inputs are still needed.
    Output {
        is_early: bool,
    },
    Input,
    /// An input in the registers of the output with this number.
    Tied(usize),
    Immediate,
}

/// The call that replaces `line`, if that is inline assembly.
pub(super) fn lower(
    line: &str,
    helpers: &mut Helpers,
    snippets: &mut BTreeMap<u32, Snippet>,
) -> Result<Option<String>> {
    let Some(Statement { head, result, text, constraints, arguments, place }) = Statement::parse(line) else {
        return Ok(None);
    };
    let outputs: Vec<_> = match result.strip_prefix('{').and_then(|fields| fields.strip_suffix('}')) {
        Some(fields) => split_list(fields).collect(),
        None => (result != "void").then_some(result).into_iter().collect(),
    };
    let inputs: Vec<_> = split_list(arguments).map(|argument| split_type(argument).0).collect();
    let constraints = constraints.split(',').filter(|constraint| !constraint.starts_with('~'));
    let text = unescape(text);
    let refuse =
        |why: String| Diagnostic::error(format!("inline assembly {why}")).note(format!("its text is: {}", text.trim()));
    let operands = constraints.zip(outputs.iter().chain(&inputs)).map(|(constraint, kind)| operand(constraint, kind));
    let operands = operands.collect::<Result<Vec<_>, _>>().map_err(refuse)?;
    if operands.len() > MAX_OPERANDS {
        return Err(refuse(format!("can have at most {MAX_OPERANDS} operands")));
    }
    let hash = cache::key(&[format!("{text}{operands:?}{outputs:?}{inputs:?}").as_bytes()]);
    let key = u32::from_str_radix(&hash[..8], 16).expect("a hash is hexadecimal") >> 1;
    let name = format!("@\"ipujit asm {key}\"");
    helpers.entry(name.clone()).or_insert_with(|| helper(&name, key, result, &outputs, &inputs));
    snippets.insert(key, Snippet { text, operands });
    Ok(Some(format!("{head}call {result} {name}({arguments}){place}")))
}

/// `%5 = call i32 asm sideeffect "text", "=r,r"(i32 %4) #2, !dbg !9`
struct Statement<'a> {
    head: &'a str,
    result: &'a str,
    text: &'a str,
    constraints: &'a str,
    arguments: &'a str,
    place: String,
}

impl<'a> Statement<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, call) = line.split_once("call ")?;
        let (result, rest) = split_type(call.trim_start_matches("noundef "));
        let (_, rest) = rest.strip_prefix("asm ")?.split_once('"')?;
        let (text, rest) = rest.split_once("\", \"")?;
        let (constraints, rest) = rest.split_once('"')?;
        let mut nesting = Nesting::default();
        let close = rest.find(|character| nesting.is_outside(character))?;
        // The call's attributes are dropped: kernels read memory without saying so.
        let place = debug_place(split_list(&rest[close + 1..]));
        Some(Self { head, result, text, constraints, arguments: rest.get(1..close)?, place })
    }
}

fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([code.unwrap_or(b'\\')]));
        rest = escape.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    String::from_utf8_lossy(&bytes).into_owned() + rest
}

fn operand(constraint: &str, kind: &str) -> Result<Operand, String> {
    let role = match constraint {
        "=r" | "=&r" => Role::Output { is_early: constraint.contains('&') },
        "i" | "n" => Role::Immediate,
        _ if let Ok(output) = constraint.parse() => Role::Tied(output),
        _ if constraint.contains('r') && !constraint.contains(['=', '*']) => Role::Input,
        _ => return Err(format!("cannot have the constraint `{constraint}`: the tile has `r`, `i` and `n`")),
    };
    let bits =
        bits(kind).filter(|&bits| bits <= 128).ok_or_else(|| format!("cannot have an operand of type `{kind}`"))?;
    Ok(Operand { role, bits, is_float: matches!(split_vector(kind).1, "half" | "float") })
}

fn is_pointer(kind: &str) -> bool {
    kind == "ptr" || kind.ends_with('*')
}

fn bits(kind: &str) -> Option<u32> {
    let (lanes, element) = split_vector(kind);
    let each = match element {
        "half" => 16,
        "float" => 32,
        "double" => 64,
        _ if is_pointer(element) => 32,
        _ => element.strip_prefix('i')?.parse().ok()?,
    };
    Some(lanes.unwrap_or(1) * each)
}

fn helper(name: &str, key: u32, result: &str, outputs: &[&str], inputs: &[&str]) -> String {
    let mut body = Body::default();
    let integer = |kind: &str| format!("i{}", bits(kind).unwrap_or_default());
    let words = |kind: &str| 0..bits(kind).unwrap_or_default().div_ceil(64) as usize;
    for (index, &kind) in inputs.iter().enumerate() {
        let how = if is_pointer(kind) { "ptrtoint" } else { "bitcast" };
        let narrow = body.cast(how, kind, &format!("%p{index}"), &integer(kind));
        let wide = body.cast("zext", &integer(kind), &narrow, "i128");
        for word in words(kind) {
            let shifted = body.value(format!("lshr i128 {wide}, {}", 64 * word));
            let part = body.cast("trunc", "i128", &shifted, "i64");
            body.effect(format!("call void @__ipujit_put(i32 {}, i64 {part})", 2 * (outputs.len() + index) + word));
        }
    }
    body.effect(format!("call void @__ipujit_execute(i32 {key})"));
    let mut all = if outputs.is_empty() { "" } else { "undef" }.to_owned();
    for (index, &kind) in outputs.iter().enumerate() {
        let mut wide = "0".to_owned();
        for word in words(kind) {
            let part = body.value(format!("call i64 @__ipujit_get(i32 {})", 2 * index + word));
            let part = body.cast("zext", "i64", &part, "i128");
            let shifted = body.value(format!("shl i128 {part}, {}", 64 * word));
            wide = body.value(format!("or i128 {wide}, {shifted}"));
        }
        let narrow = body.cast("trunc", "i128", &wide, &integer(kind));
        let value = body.cast(if is_pointer(kind) { "inttoptr" } else { "bitcast" }, &integer(kind), &narrow, kind);
        all = if kind == result {
            value
        } else {
            body.value(format!("insertvalue {result} {all}, {kind} {value}, {index}"))
        };
    }
    body.define(name, inputs, result, &all)
}

//! Runaway sources are refused with their place and the limit, and large sound ones are not.

use ipujit_frontend::Options;

use crate::{Folder, assert_says, bytes, program, units};

const EXPANSION: &str = "limit of 64 MiB";
const DEPTH: &str = "limit of 200";

#[track_caller]
fn assert_refused(text: &str, limit: &str) {
    let error = units(&[text]).map(drop).unwrap_err();
    assert_says(&error, limit);
    assert_eq!(error.location().map(|(file, _)| file), Some("0.S"));
    assert!(error.to_string().len() < 10_000);
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), inside.to_owned(), close.repeat(depth)].concat()
}

/// Defines `A0` as `leaf`, and each further one as two of the one before.
fn doubling(leaf: &str, levels: usize) -> String {
    (0..levels).fold(format!("#define A0 {leaf}\n"), |text, level| {
        text + &format!("#define A{} A{level} A{level}\n", level + 1)
    })
}

#[test]
fn runaway_defines() {
    assert_refused(&(doubling("x", 60) + "A60"), EXPANSION);
    assert_refused(&(doubling("", 60) + "A60"), EXPANSION);
    assert_refused(&(doubling("x", 16) + &"A16\n".repeat(1000)), EXPANSION);
    assert_refused(&format!("#define C(a) a##a\n#define D(a) C(a)\n{}", nested("D(", "x", ")", 60)), EXPANSION);
    assert_refused(&format!("#define S(a) #a\n#define T(a) S(a)\n{}", nested("T(", "x", ")", 60)), EXPANSION);
}

#[test]
fn runaway_macros_and_repetitions() {
    assert_refused(".macro m\nm\n.endm\nm", DEPTH);
    assert_refused(".macro m a\nm \\a\\a\n.endm\nm x", EXPANSION);
    assert_refused(".macro m n\n.if \\n\nm (\\n-1)\nm (\\n-1)\n.endif\n.endm\nm 60", EXPANSION);
    assert_refused(".rept 1 << 60\n.worker\n.endr", EXPANSION);
    assert_refused(".rept 1 << 60\nnop\n.endr", "limit of 624 KiB");
    assert_refused(&format!("add {}", "1,".repeat(40_000)), "limit of 64 KiB");
    assert_refused(&format!(".macro m {}", (0..300).map(|at| format!("p{at} ")).collect::<String>()), "limit of 256");
    assert_refused(".fill 1 << 62, 8", "limit of 624 KiB");
    assert_eq!(bytes(&program(".rept 1 << 60\n.endr\n.byte 1")), [1]);
}

#[test]
fn runaway_includes() {
    let mut files: Vec<_> =
        (0..60).map(|level| (format!("{level}.h"), format!("#include \"{}.h\"\n", level + 1).repeat(2))).collect();
    files.extend(
        [("60.h", ""), ("c.S", "#include \"c.S\""), ("a.S", ".include \"a.S\"")]
            .map(|(name, text)| (name.into(), text.into())),
    );
    files.push(("large.S".into(), " ".repeat((16 << 20) + 1)));
    let folder = Folder::with(&files.iter().map(|(name, text)| (name.as_str(), text)).collect::<Vec<_>>());
    for (name, limit) in [("0.h", EXPANSION), ("c.S", DEPTH), ("a.S", DEPTH), ("large.S", "limit of 16 MiB")] {
        assert_says(&folder.assemble(name, &Options::default()).unwrap_err(), limit);
    }
}

#[test]
fn units_are_not_assembled_once_memory_is_full() {
    let half = ".data\n.zero 320000";
    let error = units(&[half, half, ".error \"too late\""]).map(drop).unwrap_err();
    assert_says(&error, "limit of 624 KiB");
    assert_eq!(error.location(), Some(("1.S", 2)));
}

#[test]
fn deep_nesting_stops_at_the_limit_and_works_below_it() {
    let forms: [fn(usize) -> String; 6] = [
        |depth| format!(".byte {}", nested("(", "1", ")", depth)),
        |depth| format!(".byte {}", nested("-", "1", "", depth)),
        |depth| format!("#if {}\n.byte 1\n#endif", nested("(", "1", ")", depth)),
        |depth| format!("#if {}\n.byte 1\n#endif", nested("0 ? 0 : ", "1", "", depth)),
        |depth| format!("#define F(a) a\n.byte {}", nested("F(", "1", ")", depth)),
        |depth| {
            (0..depth).map(|at| format!("s{at} = s{}\n", at + 1)).collect::<String>()
                + &format!("s{depth} = 1\n.byte s0")
        },
    ];
    for form in forms {
        assert_eq!(bytes(&program(&form(198))), [1]);
        assert_refused(&form(5000), DEPTH);
    }
}

#[test]
fn long_flat_input_is_not_deep() {
    let count = 100_000;
    let chain: String = (0..count).map(|at| format!("#define A{at} A{}\n", at + 1)).collect();
    let texts = [
        format!(".byte 1{}", "+0".repeat(count)),
        format!("{chain}#define A{count} 1\n.byte A0"),
        nested(".if 1\n", ".byte 1\n", ".endif\n", count),
        nested("#if 1\n", ".byte 1\n", "#endif\n", count),
        nested("1: ", ".byte 1", "", count),
    ];
    for text in texts {
        assert_eq!(bytes(&program(&text)), [1]);
    }
}

#[test]
fn code_beyond_the_executable_region_assembles_with_a_warning() {
    let (program, warnings) = units(&[".rept 110300\nadd $m0, $m0, 1\n.endr"]).unwrap();
    assert_eq!(program.bundles.len(), 110_301);
    assert_says(&warnings[0], "executes only below 0x80000");
}

//! Runs the files in `cases/`. In each, `////` begins a case with its title.
//!
//! `//= 1 2` gives the bytes that a case lays down. `//! one | two` marks the line of the error that
//! it must raise, with texts that the message must hold.

use crate::{assert_says, bytes, units};

/// Each case's title and text.
fn cases(file: &str) -> impl Iterator<Item = (&str, &str)> {
    file.split("//// ").skip(1).map(|case| case.split_once('\n').unwrap())
}

fn check_bytes(file: &str) {
    for (title, case) in cases(file) {
        let (text, expected) = case.split_once("//=").unwrap();
        let expected: Vec<u8> = expected.split_whitespace().map(|byte| byte.parse().unwrap()).collect();
        let (program, _) = units(&[&format!(".data\n{text}")]).unwrap_or_else(|error| panic!("{title}:\n{error}"));
        assert_eq!(bytes(&program), expected, "{title}");
    }
}

#[test]
fn preprocessor() {
    check_bytes(include_str!("cases/preprocessor.S"));
}

#[test]
fn assembler() {
    check_bytes(include_str!("cases/assembler.S"));
}

#[test]
fn errors() {
    for (title, case) in cases(include_str!("cases/errors.S")) {
        // The expectation is cut out, or the quoted source line would satisfy it.
        let (before, marked) = case.split_once(" //! ").unwrap();
        let (expected, after) = marked.split_once('\n').unwrap();
        let Err(error) = units(&[&format!("{before}\n{after}")]) else { panic!("{title}: no error") };
        assert_eq!(error.location(), Some(("0.S", before.lines().count() as u32)), "{title}:\n{error}");
        expected.split(" | ").for_each(|expected| assert_says(&error, expected));
    }
}

/// Damaged sources are accepted or refused, and never panic or yield malformed IR.
#[test]
fn damaged_cases_end_cleanly() {
    let files =
        [include_str!("cases/preprocessor.S"), include_str!("cases/assembler.S"), include_str!("cases/errors.S")];
    let texts: Vec<Vec<char>> = files.into_iter().flat_map(cases).map(|(_, text)| text.chars().collect()).collect();
    let strays: Vec<char> = "\\\"'#;:,(){}.$@=é\u{a0}\n 09".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let mut text = random.choice(&texts).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=text.len());
            let stray = random.choice(&strays).copied().filter(|_| random.bool());
            text.splice(at..text.len().min(at + random.usize(..3)), stray);
        }
        match units(&[&String::from_iter(text)]) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(error.location().is_some() && error.to_string().starts_with("error"), "{error}"),
        }
    }
    assert!((1000..9000).contains(&accepted), "{accepted} accepted: the damage is too light or too heavy");
}

//! Runs the examples of the README and the manual.
//!
//! Each page gets a fresh folder. A block fenced with `file=NAME` is saved there. In a `console` block,
//! each `$ ` line is run and must print the lines that follow it; `...` stands for any text within a
//! line or, alone, for any number of lines. Rust blocks are run as doctests.

#[path = "../common/compiler.rs"]
mod compiler;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let manual = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([Path::new(ROOT).join("README.md")])
        .collect()
}

/// The info string and the body of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")))
}

fn shell(command: &str, folder: &Path) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_ipujit")).with_file_name("");
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("exec 2>&1; {command}")])
        .env("PATH", path)
        .envs(compiler::setting())
        .env_remove("CLICOLOR_FORCE")
        .current_dir(folder);
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((head, tail)) = pattern.split_once("...") else { return pattern == line };
    let starts = |rest: &'_ str| (0..=rest.len()).any(|at| rest.get(at..).is_some_and(|rest| line_matches(tail, rest)));
    line.strip_prefix(head).is_some_and(starts)
}

fn lines_match(patterns: &[&str], lines: &[&str]) -> bool {
    match (patterns, lines) {
        ([any, rest @ ..], _) if any.trim() == "..." => (0..=lines.len()).any(|skip| lines_match(rest, &lines[skip..])),
        ([pattern, patterns @ ..], [line, lines @ ..]) => line_matches(pattern, line) && lines_match(patterns, lines),
        _ => patterns.is_empty() && lines.is_empty(),
    }
}

fn output_matches(expected: &str, actual: &str) -> bool {
    let [expected, actual] =
        [expected, actual].map(|text| text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>());
    lines_match(&expected, &actual)
}

/// What each command of a page did that the page does not say, or `None`.
fn try_page(page: &Path) -> Vec<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    for shared in ["codelets", "examples"] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(shared), folder.path().join(shared)).unwrap();
    }
    let mut complaints = Vec::new();
    for (info, body) in blocks(&fs::read_to_string(page).unwrap()) {
        if let Some((_, name)) = info.split_once(" file=") {
            fs::write(folder.path().join(name), format!("{body}\n")).unwrap();
        } else if info == "console" {
            for example in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
                let actual = shell(command, folder.path());
                complaints.push(
                    (!output_matches(expected, &actual)).then(|| format!("{}:\n$ {command}\n{actual}", page.display())),
                );
            }
        }
    }
    complaints
}

#[test]
#[cfg_attr(not(feature = "cpp"), ignore = "some examples are C++")]
fn the_examples_print_what_the_pages_say() {
    let outcomes: Vec<_> = pages().iter().flat_map(|page| try_page(page)).collect();
    assert!(outcomes.len() > 10, "the examples were not found");
    let complaints: Vec<String> = outcomes.into_iter().flatten().collect();
    assert!(complaints.is_empty(), "these print something else:\n\n{}", complaints.join("\n"));
}

#[test]
fn wildcards_do_not_match_everything() {
    assert!(output_matches("a\n...\nd...f", "a\nb\nc\ndef\n"));
    assert!(!output_matches("a\n...\nd...f", "a\nb\ndeg") && !output_matches("a", "a\nb") && !output_matches("", "a"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let link = format!("({})", page.strip_prefix(ROOT).unwrap().display());
        assert!(readme.contains(&link), "the README has no link to {link}");
    }
}

/// The anchors that the headings of a page get on GitHub.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|each: char| !each.is_alphanumeric() && !matches!(each, '-' | '_'), "")
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn relative_links_resolve() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split("\n```").step_by(2);
        let links = prose.flat_map(|prose| prose.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').map_or((link, None), |(path, anchor)| (path, Some(anchor)));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let has = |anchor: &str| anchors(&fs::read_to_string(&target).unwrap()).iter().any(|each| each == anchor);
            if !target.exists() || !anchor.is_none_or(has) {
                broken.push(format!("{}: {link}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 10, "the links were not found");
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn each_guess_names_files_that_exist() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/silicon.md")).unwrap();
    let files: Vec<_> =
        page.split_once("## Guesses").unwrap().1.split('`').filter(|part| part.ends_with(".rs")).collect();
    assert!(files.len() > 10, "the table was not found");
    files.iter().for_each(|file| assert!(Path::new(ROOT).join("tile/src").join(file).exists(), "{file}"));
}

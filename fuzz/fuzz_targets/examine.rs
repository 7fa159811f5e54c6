//! What every target for the front end does with its sources.

use std::hint::black_box;

use ipujit_frontend::{Linker, Options, Source};
use ipujit_ir::{DumpFormat, dump, find_loops, verify};

/// Links them, and puts the program through the verifier, the loop analysis and the printers.
pub fn sources(sources: &[Source], options: &Options) {
    let linked = Linker::gather(sources, options, &[]).and_then(|linker| Ok((linker.link(&[])?, linker)));
    let ((program, warnings), linker) = match linked {
        Ok(linked) => linked,
        Err(error) => return assert_shown(&error.render(false), "error"),
    };
    warnings.iter().for_each(|warning| assert_shown(&warning.render(false), "warning"));
    assert_eq!(verify(&program), Ok(()));
    black_box(find_loops(&program, 0..program.bundles.len()));
    assert_shown(&linker.listing().expect("what links can be listed"), "");
    let entries: Vec<_> = program.entries().collect();
    for format in [DumpFormat::Text, DumpFormat::Json, DumpFormat::Dot] {
        assert_shown(&dump(&program, &entries, format), "");
    }
}

fn assert_shown(text: &str, start: &str) {
    assert!(text.starts_with(start) && !text.contains('\x1b'), "{text:?}");
}

//! A small kernel on two tensors, `x` and `y`, whose addresses it finds in `$m0` and `$m1`.
//!
//! A line that ends in `//! kind` must draw a finding of that kind, and no other line may draw any.

use std::sync::Arc;

use bytemuck::Pod;
use ipujit_inspect::{
    Finding, NamedRegion, Profile, Profiler, RegionKind, SanitizeOptions, Sanitizer, TraceFilter, Tracer,
};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{Fault, Observed, Observer, Tile, VertexKind};

/// Where `x` lies, unless a test moves it.
pub(crate) const X: u32 = 0x60000;
/// Where `y` lies, unless a test moves it.
pub(crate) const Y: u32 = 0x90000;

/// Leaves the worker's number in `$m2`.
pub(crate) const WORKER_ID: &str = "get $m2, $WSR\n and $m2, $m2, 7";

pub(crate) struct Case {
    pub(crate) guest: Guest,
    pub(crate) x: NamedRegion,
    pub(crate) y: NamedRegion,
    pub(crate) options: SanitizeOptions,
    /// How often the vertex is launched.
    pub(crate) launches: usize,
}

impl Case {
    /// `body` on one worker. It starts at an 8-byte boundary, and an exit follows it.
    pub(crate) fn worker(body: &str) -> Self {
        Self::of_workers(VertexKind::Worker, body)
    }

    /// `body` on all workers, with each one's number in `$m2`.
    pub(crate) fn multi(body: &str) -> Self {
        Self::of_workers(VertexKind::Multi, &format!("{WORKER_ID}\n{body}"))
    }

    /// `body` on the supervisor, which has the address of the two pointers in `$m0`.
    pub(crate) fn supervisor(body: &str) -> Self {
        Self::new(Guest::supervisor(body))
    }

    fn of_workers(kind: VertexKind, body: &str) -> Self {
        let text = format!("ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n{body}\n exitz $mzero");
        Self::new(Guest::new(kind, &text))
    }

    /// Both tensors start as eight words of zeros.
    pub(crate) fn new(guest: Guest) -> Self {
        let (x, y) = (NamedRegion::tensor("x", X, 4, &[8]), NamedRegion::tensor("y", Y, 4, &[8]));
        Self { guest, x, y, options: SanitizeOptions::default(), launches: 1 }
    }

    pub(crate) fn x<T: Pod>(self, values: &[T]) -> Self {
        let x = NamedRegion::tensor("x", X, size_of::<T>() as u32, &[values.len()]);
        Self { guest: self.guest.with_memory(X, values), x, ..self }
    }

    pub(crate) fn y(self, y: NamedRegion) -> Self {
        Self { y, ..self }
    }

    /// Makes `y` an output of `count` elements with no data, which the job checks.
    pub(crate) fn output(self, element_bytes: u32, count: usize) -> Self {
        self.y(NamedRegion::tensor("y", Y, element_bytes, &[count]).without_data().with_expectation())
    }

    fn regions(&self) -> [NamedRegion; 3] {
        [self.x.clone(), self.y.clone(), NamedRegion::new("state", RegionKind::State, DATA, 8)]
    }

    /// Runs a fresh tile under `observer`, and checks that it ends as it does on both engines without one.
    #[track_caller]
    fn observe(&mut self, observer: &mut impl Observer) -> Result<Tile, Fault> {
        let guest = &mut self.guest;
        let pointers = [self.x.address, self.y.address];
        guest.tile.shared.memory.get_mut(DATA, 8).unwrap().copy_from_slice(bytemuck::cast_slice(&pointers));
        let (loaded, mut watched, mut outcome) = (guest.tile.clone(), guest.tile.clone(), Ok(()));
        for _ in 0..self.launches {
            let observed = watched.launch(&guest.code, &guest.launch, &mut Observed(observer));
            if observer.has_seen_enough() {
                break;
            }
            outcome = guest.try_run();
            assert_eq!((observed, watched.first_difference(&guest.tile, &guest.code)), (outcome, None));
        }
        guest.tile = loaded;
        outcome.map(|()| watched)
    }

    #[track_caller]
    fn sanitize(mut self) -> (Vec<Finding>, Result<(), Fault>) {
        let (program, regions, options) = (Arc::clone(self.guest.code.program()), self.regions(), self.options.clone());
        let mut sanitizer = Sanitizer::new(&program, &regions, &options).unwrap();
        let outcome = self.observe(&mut sanitizer).map(drop);
        if sanitizer.rewind().unwrap() {
            assert_eq!(self.observe(&mut sanitizer).map(drop), outcome);
        }
        (sanitizer.finish(), outcome)
    }

    #[track_caller]
    pub(crate) fn findings(self) -> Vec<Finding> {
        self.sanitize().0
    }

    /// Asserts that the findings are exactly those that the source marks.
    #[track_caller]
    pub(crate) fn check(self) -> Vec<Finding> {
        let text = self.source();
        let marks = (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("//! ")?.1.into())));
        let findings = self.findings();
        let mut found: Vec<_> = findings.iter().map(|finding| (finding.line, finding.kind.to_string())).collect();
        found.sort();
        assert_eq!(found, marks.collect::<Vec<_>>(), "{findings:#?}");
        findings
    }

    /// Like [`Case::check`], for a source with one mark.
    #[track_caller]
    pub(crate) fn finding(self) -> Finding {
        let [finding] = self.check().try_into().expect("one line is marked");
        finding
    }

    /// Asserts that there is no finding, and no fault that could have hidden one.
    #[track_caller]
    pub(crate) fn stays_quiet(self) {
        assert_eq!(self.sanitize(), (vec![], Ok(())));
    }

    pub(crate) fn profile(mut self) -> Profile {
        let program = Arc::clone(self.guest.code.program());
        let mut profiler = Profiler::new(&program, &self.regions());
        let tile = self.observe(&mut profiler).unwrap();
        profiler.finish(&tile)
    }

    pub(crate) fn trace(mut self, filter: TraceFilter, output: impl std::io::Write) -> std::io::Result<()> {
        let program = Arc::clone(self.guest.code.program());
        let mut tracer = Tracer::new(&program, &self.regions(), filter, output);
        self.observe(&mut tracer).unwrap();
        tracer.finish()
    }

    /// The number of the first line that holds `text`.
    pub(crate) fn line_of(&self, text: &str) -> u32 {
        (1..).zip(self.source().lines()).find(|(_, line)| line.contains(text)).expect("the text is there").0
    }

    fn source(&self) -> Arc<str> {
        let files = &self.guest.code.program().sources.files;
        Arc::clone(&files.iter().find(|file| file.name == "test.S").expect("the harness names it so").text)
    }
}

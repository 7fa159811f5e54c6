//! Puts the pieces of all contexts in one order, which keeps every dependence and as many loops whole as it can.

use ipujit_ir::layout::WORKERS;
use ipujit_tile::ContextId;
use rustc_hash::FxHashSet;

use super::data::{DataStep, Work};
use super::pieces::{Cutter, Limits};
use super::recipe::Recipe;
use super::refusal::Refusal;
use super::template::{Piece, Template};
use crate::plan::fuse_workers::{self, Spacing};
use crate::{Jit, Optimisation, plan};

/// How often each step may be looked at.
const PATIENCE: usize = 64;
/// The most actions of a straight run that six workers make in one call.
const LONGEST_FUSED_RUN: usize = 24;
/// Bounds the time to compile a script.
const MOST_EFFORT: u64 = 16_000;
/// In the order in which they are tried. Longer pieces need fewer calls, but irregular work gives more kinds of them.
const LIMITS: [Limits; 4] = [
    Limits { run: 400, trip: plan::MOST_EFFORT },
    Limits { run: 400, trip: 60 },
    Limits { run: 100, trip: 60 },
    Limits { run: 24, trip: 24 },
];

/// What runs next.
pub(super) enum Item {
    /// With a spacing, for all six workers.
    Piece(ContextId, Piece, Option<Spacing>),
    /// One that has no lanes.
    Step(ContextId, DataStep),
}

pub(super) struct Order {
    pub(super) items: Vec<Item>,
    pub(super) templates: Vec<Template>,
}

/// How far one context has got.
#[derive(Clone, Copy, Default)]
struct Bookmark {
    done: usize,
    /// The waits that are over, and the breaks that are behind it.
    waits: usize,
    breaks: usize,
    /// What starts at `done`, once that is known.
    piece: Option<Piece>,
}

struct Arranger<'a> {
    work: &'a Work,
    cutter: Cutter<'a>,
    bookmarks: [Bookmark; ContextId::COUNT],
    items: Vec<Item>,
    fuses: bool,
    kernels: FxHashSet<(usize, Option<Spacing>)>,
    effort: u64,
}

pub(super) fn arrange(jit: &Jit, work: &Work) -> Result<Order, Refusal> {
    let mut attempts = LIMITS.into_iter().map(|limits| arrange_with(jit, work, limits));
    attempts.find(|order| !matches!(order, Err(Refusal::TooVaried))).unwrap_or(Err(Refusal::TooVaried))
}

fn arrange_with(jit: &Jit, work: &Work, limits: Limits) -> Result<Order, Refusal> {
    let mut arranger = Arranger {
        work,
        cutter: Cutter::new(&work.recipes, PATIENCE * (work.len() + 100), limits),
        bookmarks: Default::default(),
        items: Vec::new(),
        fuses: jit.options.has(Optimisation::FuseWorkers),
        kernels: FxHashSet::default(),
        effort: 0,
    };
    while arranger.bookmarks.iter().zip(&work.strands).any(|(bookmark, strand)| bookmark.done < strand.steps.len()) {
        arranger.take_some()?;
        if arranger.effort > MOST_EFFORT {
            return Err(Refusal::TooVaried);
        }
    }
    Ok(Order { items: arranger.items, templates: arranger.cutter.templates.all })
}

impl Arranger<'_> {
    /// Takes at least one step. That is always possible, since the hardware's order keeps every dependence.
    fn take_some(&mut self) -> Result<(), Refusal> {
        let before = self.items.len();
        for context in ContextId::ALL {
            self.find_piece(context)?;
        }
        if self.items.len() > before || self.take_six() {
            return Ok(());
        }
        // Loops come last, so that all six workers have the chance to reach theirs.
        for is_loop in [false, true] {
            for context in ContextId::ALL {
                let piece = self.bookmarks[context.index()].piece;
                if let Some(piece) =
                    piece.filter(|piece| self.is_loop(piece) == is_loop && piece.len() <= self.room(context))
                {
                    self.take(context, piece, piece.trips, None);
                }
            }
            if self.items.len() > before {
                return Ok(());
            }
        }
        let ready = ContextId::ALL.map(|context| (context, self.room(context), self.bookmarks[context.index()].piece));
        let ready =
            ready.into_iter().filter_map(|(context, room, piece)| Some((context, room, piece.filter(|_| room > 0)?)));
        let best = ready.max_by_key(|(_, room, piece)| (!self.is_loop(piece), *room));
        let (context, room, piece) = best.expect("the earliest step waits for none");
        if room >= piece.period {
            self.take(context, piece, (room / piece.period) as u32, None);
        } else {
            let part = self
                .cutter
                .first(&self.work.strands[context.index()].steps[self.bookmarks[context.index()].done..][..room])?;
            self.take(context, part, part.trips, None);
        }
        Ok(())
    }

    /// Takes the steps of `context` that have no lanes, as far as it may, and finds the piece after them.
    fn find_piece(&mut self, context: ContextId) -> Result<(), Refusal> {
        let strand = &self.work.strands[context.index()];
        while let Bookmark { done, piece: None, .. } = self.bookmarks[context.index()]
            && let Some(&step) = strand.steps.get(done)
        {
            let room = self.room(context);
            let bookmark = &mut self.bookmarks[context.index()];
            if matches!(self.work.recipes[step.recipe as usize], Recipe::Lanes(_)) {
                bookmark.breaks += strand.breaks[bookmark.breaks..].partition_point(|&at| at <= done);
                bookmark.piece = Some(self.cutter.first(&strand.steps[done..strand.breaks[bookmark.breaks]])?);
            } else if room > 0 {
                self.items.push(Item::Step(context, step));
                bookmark.done += 1;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Takes the trips that all six workers can make as one, and says whether there are any.
    fn take_six(&mut self) -> bool {
        let Some(first) = self.bookmarks[0].piece.filter(|_| self.fuses) else { return false };
        let (mut pieces, mut trips) = ([first; WORKERS], u32::MAX);
        for (worker, piece) in pieces.iter_mut().enumerate() {
            let Some(own) = self.bookmarks[worker].piece.filter(|own| own.template == first.template) else {
                return false;
            };
            // None of these trips waits for another's, or it would have no room.
            (*piece, trips) =
                (own, trips.min(own.trips).min((self.room(ContextId::worker(worker)) / own.period) as u32));
        }
        let Template { body, is_loop, .. } = &self.cutter.templates.all[first.template];
        let pays = |spacing: &Spacing| {
            if *is_loop { fuse_workers::pays(body, spacing) } else { body.len() <= LONGEST_FUSED_RUN }
        };
        let spacing = fuse_workers::spacing(body, pieces.each_ref().map(|piece| &piece.starts)).filter(pays);
        if trips == 0 || spacing.is_none() {
            return false;
        }
        self.take(ContextId::worker(0), first, trips, spacing);
        (1..WORKERS).for_each(|worker| self.pass(ContextId::worker(worker), pieces[worker], trips));
        true
    }

    fn take(&mut self, context: ContextId, piece: Piece, trips: u32, spacing: Option<Spacing>) {
        if self.kernels.insert((piece.template, spacing)) {
            let workers = if spacing.is_some() { WORKERS as u64 } else { 1 };
            self.effort += workers * self.cutter.templates.all[piece.template].body.effort();
        }
        self.items.push(Item::Piece(context, Piece { trips, ..piece }, spacing));
        self.pass(context, piece, trips);
    }

    /// Moves `context` past so many `trips` of `piece`.
    fn pass(&mut self, context: ContextId, piece: Piece, trips: u32) {
        let bookmark = &mut self.bookmarks[context.index()];
        bookmark.done += piece.period * trips as usize;
        bookmark.piece =
            Some(self.cutter.templates.all[piece.template].rest(piece, trips)).filter(|rest| rest.trips > 0);
    }

    /// The steps that `context` can take before it must wait.
    fn room(&mut self, context: ContextId) -> usize {
        let (strand, done) =
            (&self.work.strands[context.index()], self.bookmarks.each_ref().map(|bookmark| bookmark.done));
        let bookmark = &mut self.bookmarks[context.index()];
        bookmark.waits +=
            strand.waits[bookmark.waits..].iter().take_while(|wait| done[wait.other.index()] >= wait.until).count();
        strand.waits.get(bookmark.waits).map_or(strand.steps.len(), |wait| wait.position) - bookmark.done
    }

    fn is_loop(&self, piece: &Piece) -> bool {
        self.cutter.templates.all[piece.template].is_loop
    }
}

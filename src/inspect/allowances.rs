//! The findings that a job and the comments of its sources accept, and those of these that accept nothing.

use ipujit_frontend::Diagnostic;
use ipujit_inspect::{Allow, Comment, FindingKind, Lines, allowing_comments};

use crate::named::not_one_of;
use crate::{Error, Job, Result};

/// The most allowances that are reported.
const MOST_REPORTED: usize = 20;

pub(crate) fn finding_kind(name: &str) -> Result<FindingKind> {
    let names: Vec<String> = FindingKind::ALL.iter().map(FindingKind::to_string).collect();
    let position = names.iter().position(|known| known == name);
    let unknown = || not_one_of("kind of finding", name, &names.iter().map(String::as_str).collect::<Vec<_>>());
    position.map(|position| FindingKind::ALL[position]).ok_or_else(unknown)
}

impl Job {
    /// Lets the sanitizer leave out findings of `kind`, such as `race`, at a line given as `120` or `reduce.S:120`.
    pub fn allow(mut self, kind: &str, line: &str) -> Result<Self> {
        let lines = line.parse::<Lines>().ok().filter(|lines| lines.first == lines.last);
        let lines = lines
            .ok_or_else(|| Error::input(format!("expected a line such as `120` or `reduce.S:120`, not `{line}`")))?;
        self.program.check_file_of(&lines)?;
        self.sanitizer.allow =
            self.sanitizer.allow.iter().cloned().chain([Allow::new(finding_kind(kind)?, lines)]).collect();
        Ok(self)
    }

    /// The same job with fresh allowances: its own, and then those of its comments.
    pub(super) fn with_all_allowances(&self) -> Self {
        let files = &self.program.ir().sources.files;
        let of_comment = |(comment, kind): (Comment, FindingKind)| {
            let file = Some(files[comment.file].name.clone());
            Allow::new(kind, Lines { file, first: comment.line, last: comment.line })
        };
        let comments = self.comments().filter_map(|(comment, kind)| Some((comment, kind.ok()?))).map(of_comment);
        let mut job = self.clone();
        job.sanitizer.allow = self.sanitizer.allow.iter().cloned().chain(comments).collect();
        job
    }

    /// Warnings for the allowances that accepted nothing, when `used` has been sanitized in this job's place. A comment
    /// counts only if its line ran, since a source may hold other kernels.
    pub(super) fn idle_allowances(&self, used: &Self) -> Vec<Diagnostic> {
        let (own, commented) = used.sanitizer.allow.split_at(self.sanitizer.allow.len());
        let of_job = own.iter().filter(|allow| !allow.was_needed());
        let of_job = of_job.map(|allow| {
            Diagnostic::warning(format!("the job allows `{}` on {}, where there is none", allow.kind, allow.lines))
        });
        let mut commented = commented.iter();
        let of_comments = self.comments().filter_map(|(comment, kind)| {
            let warning = match kind.map(|_| commented.next()) {
                Ok(Some(allow)) if allow.was_reached() && !allow.was_needed() => {
                    Diagnostic::warning(format!("this allows `{}`, but there is none here", allow.kind))
                }
                Ok(_) => return None,
                Err(()) => {
                    let kinds = FindingKind::ALL.map(|kind| kind.to_string());
                    Diagnostic::warning(format!("`{}` is no kind of finding", comment.kind))
                        .suggest(comment.kind, kinds.iter().map(String::as_str))
                }
            };
            let file = &self.program.ir().sources.files[comment.file];
            Some(warning.in_text(&file.name, &file.text, comment.span))
        });
        of_job.chain(of_comments).take(MOST_REPORTED).collect()
    }

    fn comments(&self) -> impl Iterator<Item = (Comment<'_>, Result<FindingKind, ()>)> {
        let kind = |name: &str| FindingKind::ALL.into_iter().find(|kind| kind.to_string() == name).ok_or(());
        allowing_comments(&self.program.ir().sources)
            .into_iter()
            .map(move |comment| (comment.clone(), kind(comment.kind)))
    }
}

//! Makes users' names safe to show.

/// `name` with each control character spelt as an escape, so that no terminal obeys it.
pub fn printable(name: &str) -> String {
    let mut shown = String::with_capacity(name.len());
    name.chars()
        .for_each(|each| if each.is_control() { shown.extend(each.escape_default()) } else { shown.push(each) });
    shown
}

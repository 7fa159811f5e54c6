//! Turns values that are known when a program is decoded into constants, for the compiler to fold.

/// Evaluates `$body` with the constant `$name` set to whichever of `$choice` equals `$value`, and `$other` if none
/// does.
macro_rules! specialise {
    ($value:expr, $name:ident: $type:ty = [$($choice:expr),+ $(,)?] => $body:expr, else $other:expr) => {
        match $value {
            $(value if value == $choice => {
                const $name: $type = $choice;
                $body
            })+
            _ => $other,
        }
    };
}

/// Evaluates `$body` with the constant `$name` set to `$count`, so that lanes can be arrays.
macro_rules! with_lanes {
    ($count:expr, $name:ident in $choices:tt => $body:expr) => {
        specialise!(usize::from($count), $name: usize = $choices => $body, else {
            unreachable!("no instruction has another number of lanes")
        })
    };
}

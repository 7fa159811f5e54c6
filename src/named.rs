//! Enums whose variants have one spelling in job files, on the command line and in reports.

use crate::Error;

/// Declares a public enum with `ALL`, `name`, `Display` and `FromStr`.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident as $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// How job files and the command line spell it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(crate::named::not_one_of($what, text, &[$($text),+])),
                }
            }
        }
    };
}
pub(crate) use named_enum;

/// The error for a word that is not among a few `choices`.
pub(crate) fn not_one_of(what: &str, word: &str, choices: &[&str]) -> Error {
    // NumPy spells the element types out, as in `uint32`.
    let short = word.replace("uint", "u").replace("int", "i").replace("float", "f");
    let error = if choices.contains(&short.as_str()) {
        Error::unknown(what, word, []).help(format!("did you mean `{short}`?"))
    } else {
        Error::unknown(what, word, choices.iter().copied())
    };
    error.note(format!("expected one of: {}", choices.join(", ")))
}

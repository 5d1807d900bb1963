//! Enums whose values are words: one spelling serves the screen, JSON, the database and flags.

#[derive(Debug, thiserror::Error)]
#[error("`{word}` is not one of: {}", .expected.join(", "))]
pub struct UnknownWord {
    pub word: String,
    pub expected: &'static [&'static str],
}

/// Declares an enum with a word for each value. Synonyms after `|` are read but never written.
macro_rules! words {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$doc:meta])* $value:ident = $word:literal $(| $synonym:literal)*,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name { $($(#[$doc])* $value,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$value),+];
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::UnknownWord;

            /// Ignores case and word separators, so `Not flaky` is `not-flaky`.
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                fn letters(text: &str) -> impl Iterator<Item = u8> {
                    let kept = text.trim().bytes().filter(|b| !b" _-".contains(b));
                    kept.map(|b| b.to_ascii_lowercase())
                }
                const LONGEST_QUOTED: usize = 40;
                // Nearly every word is spelled exactly, and that is far quicker to see.
                $(if text == $word $(|| text == $synonym)* {
                    return Ok(Self::$value);
                })+
                let is = |word: &str| letters(text).eq(letters(word));
                $(if is($word) $(|| is($synonym))* {
                    return Ok(Self::$value);
                })+
                let word = $crate::model::text::truncate(text, LONGEST_QUOTED, "…").into_owned();
                Err(Self::Err { word, expected: Self::WORDS })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.word())
            }
        }
    };
}

pub(crate) use words;

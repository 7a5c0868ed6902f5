//! Commands with placeholders. They are split into words before anything is filled in, and no shell sees them.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(Vec<String>);

/// The name of each placeholder, without its braces, and the words that it stands for.
pub type Values<'a> = [(&'a str, &'a [String])];

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let words = shlex::split(&text.replace("\r\n", "\n")).ok_or("a quotation in this command does not end")?;
        if words.is_empty() { Err("this command is empty") } else { Ok(Self(words)) }
    }
}

impl Template {
    /// A word that is only a placeholder becomes any number of words.
    pub fn expand(&self, values: &Values<'_>) -> Vec<String> {
        let words = |word: &String| match values.iter().find(|(name, _)| *word == format!("{{{name}}}")) {
            Some((_, words)) => words.to_vec(),
            None => vec![fill(word, values)],
        };
        self.0.iter().flat_map(words).collect()
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.0.iter().flat_map(|word| placeholders(word)).any(|(_, found)| found == name)
    }

    /// Checks that the command, which is the value of `key`, has all `required` placeholders and no unknown one.
    pub fn check(&self, key: &str, required: &[&str], optional: &[&str]) -> Result<()> {
        let known = [required, optional].concat();
        if let Some((_, name)) =
            self.0.iter().flat_map(|word| placeholders(word)).find(|(_, name)| !known.contains(name))
        {
            let known = String::from_iter(known.iter().map(|name| format!(" {{{name}}}")));
            bail!(
                "`{key}` cannot use {{{name}}}; it knows{}",
                if known.is_empty() { " no placeholder" } else { &known }
            );
        }
        required.iter().try_for_each(|name| {
            ensure!(self.mentions(name), "`{key}` must use {{{name}}}");
            Ok(())
        })
    }
}

/// Replaces the placeholders in one word. What is filled in is not searched again.
pub fn fill(word: &str, values: &Values<'_>) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for (start, name) in placeholders(word) {
        let Some((_, words)) = values.iter().find(|(known, _)| *known == name) else { continue };
        filled = filled + &word[done..start] + &words.join(" ");
        done = start + name.len() + "{}".len();
    }
    filled + &word[done..]
}

/// The offset and name of each. A shell's `${name}` is none.
fn placeholders(word: &str) -> impl Iterator<Item = (usize, &str)> {
    word.match_indices('{').filter(|&(start, _)| !word[..start].ends_with('$')).filter_map(|(start, _)| {
        let rest = &word[start + 1..];
        let length = rest.bytes().take_while(u8::is_ascii_lowercase).count();
        (length > 0 && rest[length..].starts_with('}')).then(|| (start, &rest[..length]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_stays_text() {
        let template = Template::try_from("cc {in} '-o{out} ${in} {}'".to_owned()).unwrap();
        let (inputs, output) = (["a b; $(c).c".to_owned(), "{out}".to_owned()], ["{in}".to_owned()]);
        let words = template.expand(&[("in", &inputs), ("out", &output)]);
        assert_eq!(words, ["cc", "a b; $(c).c", "{out}", "-o{in} ${in} {}"]);
    }
}

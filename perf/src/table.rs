//! Tables as text, Markdown or HTML. Names come from users' files, and stay text in each.

pub enum Cell {
    /// The user's own.
    Name(String),
    Words(String),
    Number(String),
    /// A part of a whole, from 0 to 1.
    Share(f64),
}

#[derive(Default)]
pub struct Table {
    pub headings: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

impl Cell {
    pub fn name(name: impl Into<String>) -> Self {
        Self::Name(name.into())
    }

    pub fn words(words: impl ToString) -> Self {
        Self::Words(words.to_string())
    }

    fn plain(&self) -> String {
        match self {
            Self::Name(text) | Self::Words(text) | Self::Number(text) => visible(text),
            Self::Share(share) => format!("{:.1}%", share * 100.0),
        }
    }

    fn markdown(&self) -> String {
        match self {
            Self::Name(name) if !name.is_empty() => code_span(name).replace('|', "\\|"),
            _ => self.plain(),
        }
    }
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self { headings: headings.iter().map(Cell::words).collect(), rows: Vec::new() }
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number(_) | Cell::Share(_)))
    }

    fn columns<T>(&self, describe: impl Fn(usize) -> T) -> Vec<T> {
        (0..self.headings.len()).map(describe).collect()
    }

    /// This and the other forms are empty if there are no rows.
    pub fn text(&self) -> String {
        let all = || [&self.headings].into_iter().chain(&self.rows).filter(|_| !self.rows.is_empty());
        let width = |column: usize| all().map(|row| row[column].plain().chars().count()).max().unwrap_or(0);
        let layout = self.columns(|column| (width(column), self.is_numeric(column)));
        let line = |row: &Vec<Cell>| {
            let cells = row.iter().zip(&layout).map(|(cell, &(width, is_numeric))| {
                let (text, room) = (cell.plain(), " ".repeat(width - cell.plain().chars().count()));
                if is_numeric { room + &text } else { text + &room }
            });
            format!("{}\n", Vec::from_iter(cells).join("  ").trim_end())
        };
        all().map(line).collect()
    }

    pub fn markdown(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let line = |row: &Vec<Cell>| format!("| {} |\n", Vec::from_iter(row.iter().map(Cell::markdown)).join(" | "));
        let rule = self.columns(|column| if self.is_numeric(column) { "---:|" } else { "---|" }).concat();
        format!("{}|{rule}\n{}", line(&self.headings), String::from_iter(self.rows.iter().map(line)))
    }

    pub fn html(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let classes = self.columns(|column| if self.is_numeric(column) { "number" } else { "words" });
        let line = |tag: &str, row: &Vec<Cell>| {
            let cells = row.iter().zip(&classes).map(|(cell, class)| {
                let attributes = match cell {
                    Cell::Share(share) => format!("class=\"{class} share\" style=\"--share:{:.1}%\"", share * 100.0),
                    Cell::Name(_) => format!("class=\"{class} name\""),
                    _ => format!("class=\"{class}\""),
                };
                format!("<{tag} {attributes}>{}</{tag}>", escape(&cell.plain()))
            });
            format!("<tr>{}</tr>\n", String::from_iter(cells))
        };
        let rows = String::from_iter(self.rows.iter().map(|row| line("td", row)));
        format!("<div class=\"table\"><table>\n{}{rows}</table></div>\n", line("th", &self.headings))
    }
}

/// On one line, and without the characters that steer a terminal.
pub fn visible(text: &str) -> String {
    let show = |character: char| match character {
        '\n' => " ".into(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(show).collect()
}

/// For HTML, as text or in quotes.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Within it, Markdown finds no markup, and a forge no mention or link.
pub fn code_span(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, room) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{room}{}{room}{fence}", visible(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text() {
        let mut table = Table::new(&["name", "size"]);
        table.rows.push(vec![Cell::name("`a|<b>\n\u{1b}"), Cell::Number("7".into())]);
        assert_eq!(table.text(), "name           size\n`a|<b> \\u{1b}     7\n");
        assert_eq!(table.markdown(), "| name | size |\n|---|---:|\n| `` `a\\|<b> \\u{1b} `` | 7 |\n");
        assert!(table.html().contains(">`a|&lt;b&gt; \\u{1b}</td>"));
    }
}

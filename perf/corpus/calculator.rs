//! A small language: formatting, a tokenizer, a recursive parser, and evaluation as a tree and as closures.

use std::fmt::Write;
use std::iter::Peekable;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    Number(u64),
    Variable(usize),
    Symbol(char),
}

enum Expression {
    Number(u64),
    Variable(usize),
    Binary(char, Box<Expression>, Box<Expression>),
}

type Compiled = Box<dyn Fn(&[u64]) -> u64>;

const OPERATORS: [&str; 3] = ["^|", "+-", "*/"];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }
}

fn generate(random: &mut Random, depth: u32, text: &mut String) -> std::fmt::Result {
    match random.below(if depth == 0 { 2 } else { 12 }) {
        0 => write!(text, "{}", random.below(100_000)),
        1 => write!(text, "{}", (b'a' + random.below(8) as u8) as char),
        kind => {
            let (open, close) = if kind % 2 == 0 { ("(", ")") } else { ("", "") };
            text.push_str(open);
            generate(random, depth - 1, text)?;
            write!(text, " {} ", b"^|+-*/"[random.below(6) as usize] as char)?;
            generate(random, depth - 1, text)?;
            text.write_str(close)
        }
    }
}

fn tokenize(text: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let digits = rest.find(|character: char| !character.is_ascii_digit()).unwrap_or(rest.len());
        tokens.push(match (rest[..digits].parse(), first) {
            (Ok(number), _) => Token::Number(number),
            (_, 'a'..='z') => Token::Variable(first as usize - 'a' as usize),
            _ => Token::Symbol(first),
        });
        rest = rest[digits.max(1)..].trim_start();
    }
    tokens
}

fn parse(tokens: &mut Peekable<impl Iterator<Item = Token>>, level: usize) -> Result<Expression, String> {
    let Some(operators) = OPERATORS.get(level) else {
        return match tokens.next() {
            Some(Token::Number(number)) => Ok(Expression::Number(number)),
            Some(Token::Variable(index)) => Ok(Expression::Variable(index)),
            Some(Token::Symbol('(')) => parse(tokens, 0).inspect(|_| _ = tokens.next()),
            other => Err(format!("unexpected {other:?}")),
        };
    };
    let mut left = parse(tokens, level + 1)?;
    let is_ours = |token: &Token| matches!(token, Token::Symbol(symbol) if operators.contains(*symbol));
    while let Some(Token::Symbol(operator)) = tokens.next_if(is_ours) {
        left = Expression::Binary(operator, left.into(), parse(tokens, level + 1)?.into());
    }
    Ok(left)
}

fn apply(operator: char, left: u64, right: u64) -> u64 {
    match operator {
        '^' => left ^ right,
        '|' => left | right,
        '+' => left.wrapping_add(right),
        '-' => left.wrapping_sub(right),
        '*' => left.wrapping_mul(right),
        _ => left.checked_div(right).unwrap_or(1),
    }
}

impl Expression {
    fn evaluate(&self, variables: &[u64]) -> u64 {
        match self {
            Self::Number(number) => *number,
            Self::Variable(index) => variables[*index],
            Self::Binary(operator, left, right) => {
                apply(*operator, left.evaluate(variables), right.evaluate(variables))
            }
        }
    }

    fn compile(self) -> Compiled {
        match self {
            Self::Number(number) => Box::new(move |_| number),
            Self::Variable(index) => Box::new(move |variables| variables[index]),
            Self::Binary(operator, left, right) => {
                let (left, right) = (left.compile(), right.compile());
                Box::new(move |variables| apply(operator, left(variables), right(variables)))
            }
        }
    }
}

/// An argument gives the work as a percentage of the usual.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let percent: usize = std::env::args().nth(1).map_or(Ok(100), |text| text.parse())?;
    let (mut random, mut characters, mut sum) = (Random(1), 0, 0u64);
    for _ in 0..30 * percent {
        let mut text = String::new();
        generate(&mut random, 9, &mut text)?;
        characters += text.len();
        let tree = parse(&mut tokenize(&text).into_iter().peekable(), 0)?;
        let inputs: Vec<[u64; 8]> = (0..20).map(|_| std::array::from_fn(|_| random.below(1000))).collect();
        let by_tree: Vec<u64> = inputs.iter().map(|variables| tree.evaluate(variables)).collect();
        let compiled = tree.compile();
        assert!(inputs.iter().map(|variables| compiled(variables)).eq(by_tree.iter().copied()));
        sum = by_tree.iter().fold(sum, |sum, value| sum.rotate_left(5) ^ value);
    }
    println!("{characters} {sum:016x}");
    Ok(())
}

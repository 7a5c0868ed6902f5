//! `pilaster-perf report`: one page that needs no script, no other file and no network.

mod latest;
mod plot;

use crate::compare::{Change, RISK, Rules, causes_in_words, percent};
use crate::history::History;
use crate::record::{Figure, Key, Metric, Record};
use crate::table::{Cell, Table, code_span, escape};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

/// The newest steps are listed with their causes. The plots mark all.
const MAX_STEPS_LISTED: usize = 40;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the page
    #[arg(short, long, value_name = "OUT", default_value = "pilaster-perf.html")]
    output: PathBuf,

    /// Print the latest record's tables as Markdown instead
    #[arg(long, conflicts_with = "output")]
    markdown: bool,

    /// The most records to plot for each machine
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    last: u32,

    #[command(flatten)]
    rules: Rules,
}

/// A figure in one record.
struct Point<'a> {
    /// Of the record, among those shown.
    index: usize,
    figure: &'a Figure,
    /// How it differs from the point before, if that is a regression or an improvement.
    step: Option<Change>,
}

type Series<'a> = BTreeMap<&'a Key, Vec<Point<'a>>>;

pub fn run(arguments: &Arguments, history: &History) -> Result<ExitCode> {
    let mut records = history.records()?;
    let newest = records.last().context("the history has no record yet")?;
    if arguments.markdown {
        return crate::print(&markdown(&history.complete(newest)?)).map(|()| ExitCode::SUCCESS);
    }
    let mut page = format!(include_str!("head.html"), style = include_str!("style.css"));
    while let Some(machine) = records.last().map(|record| record.machine.clone()) {
        let mut own = Vec::from_iter(records.extract_if(.., |record| record.machine == machine));
        own.sort_by_key(|record| record.commit.as_ref().map_or(record.time, |commit| commit.time));
        let first = own.len().saturating_sub(arguments.last as usize);
        own[first..].iter_mut().try_for_each(|record| history.read_figures(record))?;
        page += &machine_section(&own[first..], history, &arguments.rules)?;
    }
    crate::replace(&arguments.output, &(page + "</body>\n</html>\n"))?;
    crate::print(&format!("wrote {}\n", arguments.output.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn markdown(record: &Record) -> String {
    let machine = &record.machine;
    let mut text = format!(
        "Measured at {} on {}, {} cores.\n",
        code_span(&record.title()),
        code_span(&machine.processor),
        machine.cores
    );
    let passes = latest::passes(record).into_iter().map(|(_, table)| table);
    for table in latest::peers(record).into_iter().chain(passes).chain([latest::failures(record)]) {
        text.extend(Some(table.markdown()).filter(|table| !table.is_empty()).map(|table| format!("\n{table}")));
    }
    text
}

pub fn peers_text(record: &Record) -> String {
    Vec::from_iter(latest::peers(record).iter().map(Table::text)).join("\n")
}

/// `records` are those of one machine, in the order of their commits.
fn machine_section(records: &[Record], history: &History, rules: &Rules) -> Result<String> {
    let Some(newest) = records.last() else { return Ok(String::new()) };
    let (newest, series) = (history.complete(newest)?, series(records, rules));
    let title = escape(&newest.title());
    let mut html = format!("<section>\n<h2>{}</h2>\n", escape(&newest.machine.to_string()));
    if !newest.failures.is_empty() {
        html += &format!("<h3 class=\"regression\">Failures in {title}</h3>\n{}", latest::failures(&newest).html());
    }

    let steps = steps(records, &series, history, rules)?;
    html += &format!("<h3>Steps</h3>\n<p>Changes of more than {}% that noise does not explain", rules.threshold);
    html += &format!("{}</p>\n{}", if steps.rows.is_empty() { ": none." } else { ", newest first." }, steps.html());
    html += &plot::all(records, &series);

    let peers = String::from_iter(latest::peers(&newest).iter().map(Table::html));
    html += &format!("<h3>Side by side</h3>\n<p>In {title}. Less is better; a factor is to the first column.</p>\n");
    html += &format!("<div class=\"tables\">\n{peers}</div>\n");
    for (compiler, table) in latest::passes(&newest) {
        html += &format!("<h3>Compile time of {} by pass</h3>\n{}", escape(compiler), table.html());
    }
    Ok(html + &format!("<h3>Records</h3>\n{}</section>\n", self::records(records).html()))
}

fn series<'a>(records: &'a [Record], rules: &Rules) -> Series<'a> {
    let mut series = Series::new();
    for (index, record) in records.iter().enumerate() {
        let risk = risk(record, records.len());
        for (key, figure) in &record.figures {
            let points = series.entry(key).or_default();
            let last = points.last().filter(|last| last.figure.method == figure.method);
            let step = last.map(|last| Change::between(key, last.figure, figure, risk, rules));
            points.push(Point { index, figure, step: step.filter(|change| change.interval.verdict.is_step()) });
        }
    }
    series
}

/// Every time on the page is a chance for a false mark, so they share the risk.
fn risk(record: &Record, records: usize) -> f64 {
    RISK / (record.figures.keys().filter(|key| key.metric.is_time()).count() * (records - 1)).max(1) as f64
}

fn steps(records: &[Record], series: &Series<'_>, history: &History, rules: &Rules) -> Result<Table> {
    let pairs = series.iter().flat_map(|(&key, points)| points.windows(2).map(move |pair| (key, &pair[0], &pair[1])));
    let mut steps = Vec::from_iter(pairs.filter(|(_, _, point)| point.step.is_some()));
    steps.sort_by_key(|(_, _, point)| std::cmp::Reverse(point.index));
    let mut table = Table::new(&["record", "metric", "program", "compiler", "change", "responsible"]);
    for (key, before, after) in steps.into_iter().take(MAX_STEPS_LISTED) {
        let with_parts = |point: &Point<'_>| {
            anyhow::Ok(Figure { parts: history.parts(records[point.index].number, key)?, ..point.figure.clone() })
        };
        let record = &records[after.index];
        let change =
            Change::between(key, &with_parts(before)?, &with_parts(after)?, risk(record, records.len()), rules);
        table.rows.push(vec![
            Cell::name(record.title()),
            Cell::words(key.metric),
            Cell::name(&key.subject.program),
            Cell::name(&key.subject.compiler),
            Cell::Number(percent(change.interval.ratio)),
            Cell::name(causes_in_words(&change.causes)),
        ]);
    }
    Ok(table)
}

pub fn records(records: &[Record]) -> Table {
    let mut table = Table::new(&["record", "measured (UTC)", "machine", "label", "commit", "summary"]);
    table.rows.extend(records.iter().map(|record| {
        vec![
            Cell::Number(format!("@{}", record.number)),
            Cell::words(date(record.time)),
            Cell::name(&record.machine.name),
            Cell::name(record.label.clone().unwrap_or_default()),
            Cell::name(record.short_commit().unwrap_or_default()),
            Cell::name(record.commit.as_ref().map_or("", |commit| &commit.summary)),
        ]
    }));
    table
}

fn date(time: i64) -> String {
    let date = time::OffsetDateTime::from_unix_timestamp(time);
    date.map(|date| format!("{} {:02}:{:02}", date.date(), date.hour(), date.minute())).unwrap_or_default()
}

fn heading(metric: Metric) -> String {
    metric.to_string().replace('-', " ")
}

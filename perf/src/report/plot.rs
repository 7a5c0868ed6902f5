//! The history as SVG: a plot for each metric and program, with a line for each compiler.
//!
//! Compilers differ by far more than any of them changes, so each line shows the change since its own first point.

use super::{Point, Series};
use crate::compare::{RISK, Verdict, percent};
use crate::record::{Key, Metric, Record};
use crate::table::escape;
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: f64 = 340.0;
const HEIGHT: f64 = 160.0;

/// The edges of the area within the axes' labels.
const LEFT: f64 = 68.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = HEIGHT - 24.0;

/// The room that a label needs. One that would cover another is left out.
const LABEL_SIZE: (f64, f64) = (56.0, 14.0);

/// The least change, up and down, that a plot has room for, so that noise looks as small as it is.
const MIN_RANGE: f64 = 0.03;

/// As many as the style sheet has.
const COLOURS: usize = 7;

struct Line<'a> {
    key: &'a Key,
    points: &'a [Point<'a>],
    colour: usize,
}

pub fn all(records: &[Record], series: &Series<'_>) -> String {
    let compilers = BTreeSet::from_iter(series.keys().map(|key| &key.subject.compiler));
    let colours = BTreeMap::from_iter(compilers.into_iter().zip((0..COLOURS).cycle()));
    let mut plots = BTreeMap::<Metric, BTreeMap<&str, Vec<Line<'_>>>>::new();
    for (&key, points) in series {
        let line = Line { key, points, colour: colours[&key.subject.compiler] };
        plots.entry(key.metric).or_default().entry(&key.subject.program).or_default().push(line);
    }
    let mut html =
        String::from("<h3>History</h3>\n<p>Each line starts at its first record. A ring marks a step, a bar ");
    html += "the uncertainty, and a gap a new way of measuring. Point at a dot for its value.</p>\n";
    for (metric, programs) in plots {
        let legend =
            BTreeSet::from_iter(programs.values().flatten().map(|line| (&line.key.subject.compiler, line.colour)));
        let legend =
            legend.iter().map(|(name, colour)| format!("<span class=\"key colour{colour}\">{}</span>", escape(name)));
        html += &format!("<h4>{} {}</h4>\n<div class=\"plots\">\n", super::heading(metric), String::from_iter(legend));
        for (program, lines) in programs {
            html +=
                &format!("<figure><figcaption>{}</figcaption>\n{}</figure>\n", escape(program), plot(records, &lines));
        }
        html += "</div>\n";
    }
    html
}

impl Line<'_> {
    /// The logarithm of the change since the first point. Counts of none are drawn as one.
    fn height(&self, point: &Point<'_>) -> f64 {
        let least = if self.key.metric.is_time() { f64::MIN_POSITIVE } else { 1.0 };
        (point.figure.value().max(least) / self.points[0].figure.value().max(least)).ln()
    }
}

fn plot(records: &[Record], lines: &[Line<'_>]) -> String {
    let heights = lines.iter().flat_map(|line| line.points.iter().map(|point| line.height(point)));
    let (low, high) = heights.fold((-MIN_RANGE, MIN_RANGE), |(low, high), height| (height.min(low), height.max(high)));
    let x = |index: usize| LEFT + (RIGHT - LEFT) * (index as f64 + 0.5) / records.len() as f64;
    let y = |height: f64| BOTTOM - (BOTTOM - TOP) * (height.clamp(low, high) - low) / (high - low);

    let mut svg = format!("<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\">\n");
    for height in [low, 0.0, high] {
        let (level, class) = (y(height), if height == 0.0 { "zero" } else { "grid" });
        svg += &format!("<path class=\"{class}\" d=\"M{LEFT} {level:.1}H{RIGHT}\"/>");
        if height == 0.0 || (level - y(0.0)).abs() > LABEL_SIZE.1 {
            let label = if height == 0.0 { "0".into() } else { percent(height.exp()) };
            svg += &format!("<text class=\"end\" x=\"{}\" y=\"{:.1}\">{label}</text>\n", LEFT - 6.0, level + 4.0);
        }
    }
    for index in BTreeSet::from([0, records.len() - 1]) {
        svg += &format!("<text x=\"{:.1}\" y=\"{}\">@{}</text>\n", x(index), HEIGHT - 4.0, records[index].number);
    }
    let mut labelled = Vec::<(f64, f64)>::new();
    for line in lines {
        let (mut path, mut marks, mut method) = (String::new(), String::new(), None);
        for point in line.points {
            let (height, margin) = (line.height(point), point.figure.estimate().margin(RISK));
            let (across, up) = (x(point.index), y(height));
            let is_joined = method.replace(point.figure.method) == Some(point.figure.method);
            path += &format!("{}{across:.1} {up:.1}", if is_joined { 'L' } else { 'M' });
            if margin > 0.0 {
                marks += &format!(
                    "<path class=\"bar\" d=\"M{across:.1} {:.1}V{:.1}\"/>",
                    y(height - margin),
                    y(height + margin)
                );
            }
            let centre = format!("cx=\"{across:.1}\" cy=\"{up:.1}\"");
            if let Some(step) = &point.step {
                let class = if step.interval.verdict == Verdict::Regression { "regression" } else { "improvement" };
                marks += &format!("<circle class=\"step {class}\" {centre} r=\"6\"/>");
                let is_clear =
                    |&(x, y): &(f64, f64)| (x - across).abs() > LABEL_SIZE.0 || (y - up).abs() > LABEL_SIZE.1;
                if labelled.iter().all(is_clear) {
                    labelled.push((across, up));
                    let label = percent(step.interval.ratio);
                    marks += &format!("<text class=\"{class}\" x=\"{across:.1}\" y=\"{:.1}\">{label}</text>", up - 9.0);
                }
            }
            let (record, value) = (&records[point.index], line.key.metric.unit().show(point.figure.value()));
            let summary = record.commit.as_ref().map_or("", |commit| &commit.summary);
            let tip = escape(&format!("{}: {value}\n{} {summary}", line.key.subject.compiler, record.title()));
            marks += &format!("<circle class=\"dot\" {centre} r=\"2.5\"><title>{tip}</title></circle>\n");
        }
        svg += &format!("<g class=\"colour{}\"><path class=\"line\" d=\"{path}\"/>\n{marks}</g>\n", line.colour);
    }
    svg + "</svg>\n"
}

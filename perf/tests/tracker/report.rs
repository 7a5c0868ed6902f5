//! `report`.

use crate::project::{Project, QUICK, SIZE, source};
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const NAME: &str = "</title></svg><script>document.title = 1</script><img src=x> &amp; \"`|";

/// Writes what the browser made of the report into the page around it.
const PROBE: &str = r#"<!DOCTYPE html><meta charset="utf-8"><pre id="facts"></pre><script>
function look(frame) {
  const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
  const texts = query => all(query).map(element => element.textContent);
  const box = element => element.getBoundingClientRect();
  const within = (a, b) => a.width > 0 && a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  const ring = page.querySelector(".step.regression");
  facts.textContent = JSON.stringify({
    title: page.title,
    foreign: all("script, img, i, link, [src], [href]").length,
    captions: [...new Set(texts("figcaption"))],
    marks: texts("text.regression, text.improvement").map(text => text[0]),
    heights: [...ring.parentNode.querySelectorAll(".dot")].map(dot => Math.round(box(dot).top - box(ring).top)),
    drawn: all("svg circle, svg text").every(mark => within(box(mark), box(mark.closest("svg")))),
    fits: page.documentElement.scrollWidth <= frame.clientWidth,
    shares: texts(".share"),
    cells: texts("td, th"),
  });
}
</script><iframe src="pilaster-perf.html" width="420" onload="look(this)"></iframe>"#;

/// Two compilers over four records. The program grows in the third, and shrinks in the fourth.
fn project() -> Project {
    let project = Project::new();
    let peer = "[[compiler]]\nname = 'peer'\ninput = 'source'\ncommand = 'cc -x c -Os -c {in} -o {out}'\n[[program]]";
    project.edit("pilaster-perf.toml", "[[program]]", peer);
    project.edit("pilaster-perf.toml", "\"sum\"", &format!("'{NAME}'"));
    let names = format!("--label '{NAME}' --machine '{NAME}'");
    for padding in [0, 0, 10] {
        project.write("sum.ll", source(padding));
        project.record(&format!("{SIZE} {names}"));
    }
    project.write("sum.ll", source(5));
    project.record(&format!("{QUICK} {names}"));
    project.run(0, "report");
    project
}

#[test]
fn names_stay_text() {
    let project = project();
    let page = project.read("pilaster-perf.html");
    assert!(page.contains("&lt;script&gt;") && ["<script", "<img", "<i>", "://"].iter().all(|tag| !page.contains(tag)));
    project.says(0, "report --markdown", &format!("| `` {} `` |", NAME.replace('|', "\\|")));
    project.says(0, "report --markdown", "| `read` | 75.0% |\n| `<i>fold` | 25.0% |");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_the_history_with_its_steps() {
    let project = project();
    project.write("probe.html", PROBE);
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]);
    // Chromium's sandbox refuses to run as root.
    browser.args((project.path("probe.html").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", project.path("browser").display())).arg(project.path("probe.html"));
    let output = browser.output().expect("chromium is on PATH");
    let page = String::from_utf8_lossy(&output.stdout);
    let facts = page.split_once("\"facts\">").and_then(|(_, rest)| rest.split_once('<'));
    let facts =
        facts.unwrap_or_else(|| panic!("{output:?}")).0.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let facts: Value = serde_json::from_str(&facts).unwrap();

    assert_eq!(
        [&facts["title"], &facts["foreign"], &facts["captions"]],
        [&json!("Performance history"), &json!(0), &json!([NAME])]
    );
    assert_eq!([&facts["drawn"], &facts["fits"]], [true, true]);
    assert_eq!([&facts["marks"], &facts["shares"]], [&json!(["+", "-", "+", "-"]), &json!(["75.0%", "25.0%"])]);
    let heights: [i64; 4] = serde_json::from_value(facts["heights"].clone()).unwrap();
    assert!(heights[0] == heights[1] && heights[1] > heights[3] && heights[3] > heights[2], "{heights:?}");
    let cells: Vec<String> = serde_json::from_value(facts["cells"].clone()).unwrap();
    for text in ["pass read +10 instructions; function add +", "×)", "<i>fold", "peer"] {
        assert!(cells.iter().any(|cell| cell.contains(text)), "no `{text}` in {cells:?}");
    }
}

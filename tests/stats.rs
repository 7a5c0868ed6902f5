//! `pilaster stats`.

use crate::sandbox::Sandbox;
use serde_json::{Value, json};

const MODULE: &str = "
declare void @use(ptr)
declare i64 @next()
define i32 @tiny(i32 %x) {
  %unused = mul i32 %x, %x
  ret i32 %x
}
define void @buffer() {
  %bytes = alloca [4000 x i8]
  call void @use(ptr %bytes)
  ret void
}
define double @across(double %x) {
  call void @use(ptr null)
  ret double %x
}
";

fn json(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.output(&format!("stats --json {arguments}"))).unwrap()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("{name} in {list}"))
}

#[test]
fn describes_the_code_that_compile_writes() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE)]);
    for level in ["-O0", "-O2"] {
        let functions = &json(&sandbox, &format!("a.ll {level}"))["functions"];
        let symbols = sandbox.script(&format!("pilaster compile a.ll {level}; nm -S -td --defined-only a.o"));
        assert_eq!(symbols.lines().count(), 3);
        for symbol in symbols.lines().map(|line| Vec::from_iter(line.split(' '))) {
            assert_eq!(named(functions, symbol[3])["code_bytes"], symbol[1].parse::<u64>().unwrap());
        }
        assert_eq!(named(functions, "tiny")["before"], 2);
        assert!((4008..4040).contains(&named(functions, "buffer")["frame_bytes"].as_u64().unwrap()));
        // A call preserves no vector register.
        assert_eq!([&named(functions, "tiny")["spills"], &named(functions, "across")["spills"]], [0, 1]);
    }
}

#[test]
fn each_step_starts_where_the_last_ended() {
    let sandbox = Sandbox::with(&[("a.ll", include_str!("../examples/hello.ll"))]);
    for level in ["-O0", "-O2"] {
        let statistics = json(&sandbox, &format!("a.ll {level}"));
        let added = |pass: &Value| pass["after"].as_i64().unwrap() - pass["before"].as_i64().unwrap();
        let mut left = 0;
        for function in statistics["functions"].as_array().unwrap() {
            let steps = function["passes"].as_array().unwrap();
            assert!(steps.windows(2).all(|pair| pair[0]["after"] == pair[1]["before"]), "{function}");
            left += steps.iter().map(added).sum::<i64>();
        }
        assert_eq!(statistics["passes"].as_array().unwrap().iter().map(added).sum::<i64>(), left);
        let main = named(&statistics["functions"], "main");
        assert_eq!([&main["before"], &main["after"]], [&json!(9), &named(&main["passes"], "legalize")["before"]]);
        assert!(named(&statistics["passes"], "select")["seconds"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn changes_come_largest_first() {
    let longer = MODULE.replace("  ret void", &format!("{}  ret void", "call i64 @next()\n".repeat(20)));
    let new = longer.replace("  ret i32 %x", "  call i64 @next()\n  ret i32 %x");
    let sandbox = Sandbox::with(&[("old.ll", MODULE), ("new.ll", &new)]);
    sandbox.write("old.json", format!("\u{feff}{}\r\n", sandbox.output("stats --json --brief old.ll")));
    for old in ["old.ll", "old.json"] {
        let changes = json(&sandbox, &format!("{old} new.ll"));
        let names = Vec::from_iter(changes["functions"].as_array().unwrap().iter().map(|function| &function["name"]));
        assert_eq!(names, ["buffer", "tiny"]);
        assert_eq!(changes["functions"][0]["before"], json!([3, 23]));
    }
    let text = sandbox.output("stats old.ll new.ll --top 1");
    let row = text.lines().find(|line| line.ends_with(" buffer")).unwrap();
    assert!(row.split_whitespace().take(3).eq(["+100", "+20", "+20"]), "{text}");
    assert!(text.contains("and 1 more") && !text.contains("tiny"), "{text}");
}

#[test]
fn shows_one_function() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE)]);
    let text = sandbox.output("stats a.ll --function tiny");
    assert!(text.contains(" tiny\n") && text.contains(" select\n") && !text.contains("buffer"), "{text}");
    assert!(sandbox.errors(1, "stats a.ll --function absent").contains("no function named `absent`"));
}

#[test]
fn reads_every_version_and_names_a_newer_one() {
    let first = include_str!("sources/statistics-1.json");
    let newer = first.replace("\"version\":1", "\"version\":2");
    let sandbox = Sandbox::with(&[("1.json", first), ("2.json", &newer), ("other.json", "{}"), ("cut.json", "{\"")]);
    assert_eq!(named(&json(&sandbox, "1.json")["functions"], "fibonacci")["before"], 10);
    assert!(sandbox.errors(1, "stats 2.json").contains("have version 2, and this Pilaster reads version 1"));
    assert!(sandbox.errors(1, "stats other.json").contains("`version` is missing"));
    assert!(sandbox.errors(1, "stats cut.json").contains("invalid JSON"));
}

#[test]
fn objects_that_are_never_live_together_share_a_slot() {
    let life = |name| {
        format!(
            "call void @llvm.lifetime.start.p0(ptr {name})
            call void @use(ptr {name})
            call void @llvm.lifetime.end.p0(ptr {name})\n"
        )
    };
    let objects = "%first = alloca [1000 x i8]\n%second = alloca [900 x i8]";
    let module =
        format!("{MODULE}define void @both() {{\n{objects}\n{}{}ret void\n}}", life("%first"), life("%second"));
    let functions = &json(&Sandbox::with(&[("a.ll", &module)]), "a.ll -O2")["functions"];
    assert!((1008..1040).contains(&named(functions, "both")["frame_bytes"].as_u64().unwrap()));
}

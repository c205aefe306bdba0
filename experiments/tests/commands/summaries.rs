//! The JSON that scripts read keeps the keys and values of 0.1.0.

use crate::*;

/// Every key of `expected` is in `found` with the same type and, if `compares_values`, the same value to rounding.
fn assert_includes(found: &Value, expected: &Value, compares_values: bool, path: &str) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            for (key, value) in expected {
                let (path, child) = (format!("{path}.{key}"), found.get(key));
                let child = child.unwrap_or_else(|| panic!("{path} is missing"));
                assert_includes(child, value, compares_values && key != "seconds", &path);
            }
        }
        (Value::Array(found), Value::Array(expected)) => {
            assert_eq!(found.len(), expected.len(), "{path}");
            found
                .iter()
                .zip(expected)
                .for_each(|(found, expected)| assert_includes(found, expected, compares_values, path));
        }
        (Value::Number(_), Value::Number(_)) if compares_values => {
            assert!((number(found) - number(expected)).abs() <= 1e-9 * number(expected).abs(), "{path}: {found}");
        }
        (Value::Number(_), Value::Number(_)) => {}
        // A kernel is printed with every digit, which depend on the processor's rounding.
        (Value::String(_), Value::String(_)) if path.ends_with(".kernel") => {}
        _ => assert_eq!(found, expected, "{path}"),
    }
}

#[test]
fn json_keeps_every_released_key() {
    let directory = Directory::new();
    let classes: String = set_b().map(|[x, y]| format!("{x},{}\n", if y > 0.0 { "high" } else { "low" })).collect();
    directory.write("c.csv", format!("x,y\n{classes}"));
    let released: Vec<(String, Value)> =
        serde_json::from_str(include_str!("../fixtures/summaries-0.1.0.json")).unwrap();
    assert_eq!(released.len(), 6);
    for (line, expected) in released {
        // Learning and sampling magnify rounding, so only the fixed regression is compared by value.
        assert_includes(&directory.json(&line), &expected, line.contains("--method cg"), &line);
    }
}

#[test]
fn json_lists_typed_warnings() {
    let directory = Directory::new();
    assert_eq!(directory.json("fit b.csv")["warnings"], serde_json::json!([]));
    let warnings = &directory.json("fit b.csv --noise-floor 0.5 --restarts 1")["warnings"];
    assert_eq!((&warnings[0]["kind"], warnings.get(1)), (&"noise-at-floor".into(), None));
    assert_mentions(&directory.run("fit b.csv --max-evals 2"), &["raise --max-evals or --budget"]);
}

//! `predict --components`, and the components in `fit --plot`.

use std::f64::consts::TAU;

use super::*;

const KERNEL: &str = "matern52(lengthscale=30)+periodic(period=fixed(1))";

fn get_trend(time: f64) -> f64 {
    0.02 * (time - 10.0).powi(2)
}

fn write_series(directory: &Directory) {
    let observe = |row: f64| {
        let time = 0.05 * row + 0.02 * row.sin();
        let value = get_trend(time) + (TAU * time).sin() + 0.05 * (row * row).sin();
        [time, value, 1000.0 * value]
    };
    directory.write("s.csv", table("time,level,scaled", (0..400).map(f64::from).map(observe)));
    directory.write("q.csv", "time\n2.25\n10.25\n10.75\n");
}

#[test]
fn components_separate_the_trend_from_the_cycle() {
    let directory = Directory::new();
    write_series(&directory);
    for method in ["state-space", "exact"] {
        directory
            .run(&format!("fit s.csv --inputs time --target level --method {method} --kernel {KERNEL} --out m.sgp"));
        let output = directory.pipe("", "predict m.sgp q.csv --components");
        let (csv, notes) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(csv.contains("upper,component_1_mean,component_1_sd,component_2_mean,component_2_sd\n"), "{csv}");
        assert_mentions(&notes, &["component_1: matern52(", "component_2: periodic("]);
        let [mean, trend, cycle] = ["mean", "component_1_mean", "component_2_mean"].map(|name| column(&csv, name));
        // The two terms can trade a constant, so only their changes are known.
        assert_near(trend[0] - trend[1], get_trend(2.25) - get_trend(10.25), 0.05);
        assert_near(cycle[1] - cycle[2], 2.0, 0.05);
        assert_near(mean[0] - trend[0] - cycle[0], mean[2] - trend[2] - cycle[2], 1e-8);
    }
    directory.refuses("predict m.sgp q.csv --components --mean-only", &["--components", "--mean-only"]);
}

#[test]
fn each_target_has_components_in_its_own_units() {
    let directory = Directory::new();
    write_series(&directory);
    directory.run(&format!("fit s.csv --target level,scaled --method state-space --kernel {KERNEL} --out m.sgp"));
    // Either kind of prediction replaces the other.
    for option in ["--components", "", "--components"] {
        directory.run(&format!("predict m.sgp q.csv --out p.csv {option}"));
    }
    let csv = String::from_utf8(directory.read("p.csv")).unwrap();
    for name in ["component_1_mean", "component_2_sd"] {
        let [level, scaled] = ["level", "scaled"].map(|target| column(&csv, &format!("{target}_{name}"))[0]);
        assert_near(scaled / level, 1000.0, 1e-3);
    }
}

#[test]
fn the_plot_of_a_series_has_each_component_and_a_forecast() {
    let directory = Directory::new();
    write_series(&directory);
    directory.run(&format!(
        "fit s.csv --inputs time --target level --method state-space --kernel {KERNEL}+white --plot f.svg"
    ));
    let svg = String::from_utf8(directory.read("f.svg")).unwrap();
    assert_mentions(&svg, &["Component 1: matern52", "Component 2: periodic, period 1", "Last row"]);
    assert!(!svg.contains("Component 3"));
}

//! Categorical inputs, through every command that reads a table.

use sparsegp::ModelFile;

use crate::*;

const SITES: [&str; 3] = ["north", "=south", "east"];

/// A directory with `sites.csv`, where y is sin(x) plus the site's index, and `zone` is that index as a code.
fn create_directory() -> Directory {
    let format_row = |row: usize| {
        let (site, x) = (row % 3, row as f64 / 6.0);
        format!("{},{site},{x},{}\n", SITES[site], x.sin() + site as f64)
    };
    let directory = Directory::new();
    directory.write("sites.csv", format!("site,zone,x,y\n{}", (0..36).map(format_row).collect::<String>()));
    directory.write("q.csv", "x,site,zone\n2,north,0\n2,EAST,2\n2,west,7\n");
    directory
}

#[test]
fn levels_are_saved_and_an_unseen_one_is_wider() {
    let directory = create_directory();
    for columns in ["--inputs site,x", "--inputs zone,x --categorical zone"] {
        let summary = directory.json(&format!("fit sites.csv {columns} --method exact {FIXED} --out m.sgp"));
        assert_eq!((&summary["d"], summary["relevance"].as_array().unwrap().len()), (&2.into(), 2));
        assert_eq!(directory.read("m.sgp")[14], 2, "the format version");
        let output = directory.pipe("", "predict m.sgp q.csv");
        let csv = String::from_utf8(output.stdout).unwrap();
        let (mean, sd) = (column(&csv, "mean"), column(&csv, "sd"));
        assert_near(mean[0], 2f64.sin(), 0.05);
        assert_near(mean[1], 2f64.sin() + 2.0, 0.05);
        assert!(sd[2] > 5.0 * sd[0] && csv.contains("2,west,7,"), "{csv}");
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(notes.contains("did not have in 1 row") && !notes.contains("training range"), "{notes}");
    }
}

#[test]
fn the_schema_maps_between_inputs_and_columns_of_x() {
    let directory = create_directory();
    let load_schema = || ModelFile::load(directory.0.path().join("m.sgp")).unwrap().schema;
    directory.run("fit sites.csv --inputs zone,site,x --method exact --fixed --out m.sgp");
    let schema = load_schema();
    assert_eq!(
        (schema.list_input_columns(), schema.list_indicator_groups()[0].clone()),
        (vec![0..1, 1..5, 5..6], 1..5)
    );
    assert_eq!(schema.inputs.iter().map(|input| input.is_integer).collect::<Vec<_>>(), [true, false, false]);
    assert_eq!(schema.format_row(&[2.0, 0.0, 1.0, 0.0, 0.0, 0.5]).unwrap(), ["2", "east", "0.5"]);
    let kernel = schema.parse_kernel("rbf(lengthscale=[1, 2])[x, 0] * rbf['SITE']").unwrap();
    assert_eq!(
        kernel.to_string(),
        sparsegp::parse_kernel("rbf(lengthscale=[1, 2])[5, 0] * rbf[1, 2, 3, 4]").unwrap().to_string()
    );

    directory.write("new.csv", "site,zone,x,y\neast,0.5,9,1\n");
    directory.run("update m.sgp new.csv --out m.sgp");
    assert!(!load_schema().inputs[0].is_integer && load_schema().inputs[2].range == Some((0.0, 9.0)));
    directory.write("new.csv", "site,zone,x,y\nwest,1,9,1\n");
    directory.refuses("update m.sgp new.csv --out m.sgp", &["line 2", "no level \"west\""]);

    directory.run("fit sites.csv --inputs zone,x --method exact --fixed --out m.sgp");
    assert!(directory.read("m.sgp")[14] == 1 && load_schema().inputs[0].is_integer);
}

#[test]
fn options_plots_samples_and_sweeps_go_by_input_names() {
    let (directory, fit) = (create_directory(), "fit sites.csv --inputs site,x --method exact --fixed");
    assert_eq!(directory.json(&format!("{fit} --log-inputs x"))["log_inputs"][0], "x");
    directory.refuses(&format!("{fit} --log-inputs site"), &["\"site\" is categorical"]);
    assert_mentions(&directory.run(&format!("{fit} --plot fit.svg")), &["3 levels: \"=south\", \"east\", \"north\""]);
    assert_mentions(&String::from_utf8(directory.read("fit.svg")).unwrap(), &["north", "most frequent levels"]);

    let draws = column(&directory.run("sample --kernel rbf[site] --inputs site,x sites.csv"), "sample_1");
    assert_near(draws[0], draws[3], 1e-2);
    let data = "[data]\npath = 'sites.csv'\ncategorical = ['zone']\nencoding = 'latin1'\n";
    directory.write("sweep.toml", format!("{data}[model]\nkernel = 'rbf[x] * rbf[zone]'\n"));
    assert_mentions(&directory.run("sweep sweep.toml --dry-run"), &["9 inputs"]);
}

#[test]
fn a_category_learns_one_lengthscale() {
    let directory = create_directory();
    directory.run("fit sites.csv --inputs site,x --out m.sgp");
    let relevance = ModelFile::load(directory.0.path().join("m.sgp")).unwrap().model.prior().relevance();
    assert!(relevance[0] > 0.0 && relevance[1..4].iter().all(|it| *it == relevance[0]), "{relevance:?}");
    let sd = column(&directory.run("predict m.sgp q.csv"), "sd");
    assert!(sd[2] > 0.3 && sd[0] < 0.05, "{sd:?}");
}

#[test]
fn suggestions_have_real_levels_and_whole_numbers() {
    let directory = create_directory();
    let format_row = |row: usize| {
        let (site, layers) = (row % 3, row * 7 % 20);
        format!(
            "{},{layers},{},{}\n",
            SITES[site],
            row.is_multiple_of(2),
            (layers as f64 - 8.3).powi(2) + 9.0 * site as f64
        )
    };
    directory.write("trials.csv", format!("site,layers,wet,y\n{}", (0..24).map(format_row).collect::<String>()));
    directory.run("fit trials.csv --method exact --out m.sgp");
    let list_cells = |options: &str, index: usize| -> Vec<String> {
        let csv = directory.run(&format!("suggest m.sgp --count 4 {options}"));
        csv::Reader::from_reader(csv.as_bytes()).records().map(|record| record.unwrap()[index].to_owned()).collect()
    };
    assert_eq!((&*list_cells("", 0)[0], &*list_cells("", 1)[0]), ("north", "8"));
    assert!(list_cells("--acquisition variance", 1).iter().all(|cell| cell.parse::<u32>().is_ok()));
    assert!(list_cells("--acquisition variance", 2).iter().all(|cell| cell.parse::<bool>().is_ok()));
    assert!(list_cells("--bounds site=EAST|=south", 0).iter().all(|cell| ["east", "'=south"].contains(&&**cell)));
    assert_eq!(list_cells("--bounds site==south", 0), ["'=south"; 4]);
    assert_near(list_cells("--bounds layers=0..19.0", 1)[0].parse().unwrap(), 8.3, 0.2);
    directory.refuses("suggest m.sgp --bounds site=west", &["west", "\"north\""]);
}

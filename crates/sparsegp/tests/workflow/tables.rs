//! From a table to predictions, without the command line.

use sparsegp::table::{Cell, ReadOptions, Selection, Share, Table};
use sparsegp::tabular::{Columns, TableError, TableFit, TrainingTable};
use sparsegp::*;

use crate::bytes;
use crate::thread_ranks::on_ranks;

fn parse_table(text: &str) -> Table {
    Table::from_bytes("data.csv", text).unwrap()
}

/// A header, and for each of 20 values of x the row that `format_row` gives.
fn create_table(header: &str, format_row: impl Fn(f64) -> String) -> Table {
    parse_table(&(0..20).fold(format!("{header}\n"), |text, i| text + &format_row(f64::from(i) / 4.0) + "\n"))
}

fn fit_table(gp: Gp, table: Table, selection: &Selection) -> Result<TableFit, TableError> {
    gp.fit_table(&TrainingTable::select(table, selection, None)?, Hyperparameters::Keep)
}

#[test]
fn a_saved_schema_finds_its_columns_and_adds_the_known_noise() {
    let table = create_table("x,v,y", |x| format!("{x},0.01,{}", x.sin()));
    let selection = Selection { noise: Some("v".into()), ..Selection::default() };
    let fit = fit_table(Gp::default().noise(0.02), table, &selection).unwrap();
    let file = ModelFile::read(&bytes(&fit.file)[..], &Run::default()).unwrap();
    let latent = file.model.predict(&[2.1]).unwrap();
    for (queries, known_noise, warning_count) in [("V,site,X\n0.5,north,2.1\n", 0.5, 0), ("x\n2.1\n", 0.0, 1)] {
        let rows = file.schema.select_rows(&parse_table(queries), Columns::Queries, false).unwrap();
        assert_eq!(rows.warnings().iter().filter(|it| it.kind() == "missing-noise-column").count(), warning_count);
        let results = file.predict_rows(&rows).unwrap();
        assert_eq!(results.names(), ["mean", "sd", "sd_observed", "lower", "upper"]);
        let sd = (latent.noisy_variance[0] + known_noise).sqrt();
        let expected = [latent.mean[0], latent.variance[0].sqrt(), sd, latent.mean[0] - Prediction::Z_95 * sd];
        assert_eq!([0, 1, 2, 3].map(|column| results.get_cell(0, column)), expected.map(Cell::Number));
    }
}

const EXPOSURE_FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workflow/fixtures/v2-exposure.sgp");

/// A Poisson model of 4 cases a year.
fn fit_with_exposure() -> ModelFile {
    let table = create_table("x,cases,years", |x| format!("{x},{},{}", 400.0 + 160.0 * x, 100.0 + 40.0 * x));
    let selection = Selection { exposure: Some("years".into()), ..Selection::default() };
    let training = TrainingTable::select(table, &selection, Some(&Poisson.into())).unwrap();
    Gp::default().fit_table(&training, Hyperparameters::Keep).unwrap().file
}

#[test]
fn a_file_of_format_2_keeps_the_exposure() {
    let file = fit_with_exposure();
    assert_eq!(file.format_version(), 2);
    for file in
        [ModelFile::read(&bytes(&file)[..], &Run::default()).unwrap(), ModelFile::load(EXPOSURE_FIXTURE).unwrap()]
    {
        for (queries, expected, warning_count) in [("years,x\n25,2.1\n", 100.0, 0), ("x\n2.1\n", 4.0, 1)] {
            let rows = file.schema.select_rows(&parse_table(queries), Columns::Queries, false).unwrap();
            assert_eq!(
                rows.warnings().iter().filter(|it| it.kind() == "missing-exposure-column").count(),
                warning_count
            );
            let results = file.predict_rows(&rows).unwrap();
            std::assert_matches!(results.get_cell(0, 0), Cell::Number(mean) if (mean / expected - 1.0).abs() < 1e-3);
        }
    }
}

#[test]
#[ignore = "adds the fixture; once it exists, it must never change"]
fn write_missing_fixtures() {
    if !std::fs::exists(EXPOSURE_FIXTURE).unwrap() {
        fit_with_exposure().save(EXPOSURE_FIXTURE).unwrap();
    }
}

#[test]
fn errors_name_the_cell_or_the_inferred_classes() {
    let create_classes = || create_table("x,state", |x| format!("{x},{}", if x > 2.0 { "on" } else { "off" }));
    let refused = fit_table(Gp::new(Method::Vfe), create_classes(), &Selection::default()).unwrap_err();
    std::assert_matches!(refused, TableError::InferredClasses { target, .. } if target == "state");
    let file = fit_table(Gp::default(), create_classes(), &Selection::default()).unwrap().file;
    let select = |text| file.schema.select_rows(&parse_table(text), Columns::All, false);
    std::assert_matches!(select("x,state\n1,off\n2,idle\n"), Err(TableError::Cell { line: 3, column, .. }) if column == "state");
    std::assert_matches!(select("x,state\n1e200,off\n"), Err(TableError::Cell { line: 2, column, .. }) if column == "x");
    let scores = file.score_rows(&select("x,state\n0,OFF\n4,on\n4.5,off\n0.5,off\n").unwrap()).unwrap();
    std::assert_matches!(scores.overall, TargetScores::Classes(ClassScores { error: 0.25, .. }));
}

#[test]
fn a_summary_has_typed_warnings_in_the_callers_terms() {
    let training =
        TrainingTable::select(create_table("x,y", |x| format!("{x},{}", x.sin())), &Selection::default(), None)
            .unwrap();
    let TableFit { file, mut summary } =
        Gp::default().max_evals(2).fit_table(&training, Hyperparameters::Learn).unwrap();
    assert_eq!(summary.warnings, [Warning::LearningNotConverged]);
    let data = training.rows.data().unwrap();
    summary.add_validation(&file.model.validate(data).unwrap());
    assert_eq!(summary.validations[0].targets[0].0, file.model.leave_one_out(data).unwrap().scores);
    let text = summary.to_string();
    assert!(text.contains("raise `max_evals` or `budget`") && text.contains("each of 20 rows"), "{text}");
}

#[test]
fn ranks_agree_on_levels_identifiers_and_formats() {
    // Each rank sees one level and every other row number. One cell shows the thousands, and one a fraction.
    let format_row = |row: usize| {
        let (area, depth) = if row == 7 { ("1.250", "0,5") } else { ("800", "2") };
        format!("{row};{};{area};{depth};{}\n", ["west", "east"][row % 2], row * row)
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("row;side;area;depth;y\n{}", (0..12).map(format_row).collect::<String>())).unwrap();
    let read_schema = |communicator: Communicator<'_>| {
        let share = Share { index: communicator.rank(), count: communicator.ranks().try_into().unwrap() };
        let table = Table::read_share(&file, &ReadOptions::default(), share).unwrap();
        TrainingTable::select_among(communicator, table, &Selection::default(), None).unwrap().schema
    };
    let expected = read_schema(Communicator::default());
    assert_eq!(expected.list_matrix_names(), ["side=east", "side=west", "side=(unseen)", "area", "depth"]);
    let placeholder = Data::new(&[0.0, 1.0], &[0.0, 1.0]).unwrap();
    assert_eq!(
        on_ranks(2, placeholder, |row| row, |data| read_schema(data.communicator())),
        [expected.clone(), expected]
    );
}

use std::fs;

use sparsegp::file::{Fault, check_replaceable, replace};
use sparsegp::*;

use crate::{QUERIES, bytes, fixture, methods, rows, small};

fn predictions(model: &Model) -> Vec<f64> {
    let Prediction { mean, variance, noisy_variance } =
        model.predict(&QUERIES.as_matrix().get(.., ..model.inputs())).unwrap();
    [mean, variance, noisy_variance].concat()
}

#[test]
fn a_loaded_model_predicts_and_saves_bit_for_bit() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.sgp");
    for file in methods().map(small) {
        file.save(&path).unwrap();
        let loaded = ModelFile::load(&path).unwrap();
        assert_eq!(predictions(&loaded.model), predictions(&file.model));
        assert_eq!(bytes(&loaded), bytes(&file));
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn released_files_of_every_method_still_predict_the_same() {
    for method in methods() {
        let model = Model::load(fixture(method, "sgp")).unwrap();
        let expected: Vec<f64> = serde_json::from_slice(&fs::read(fixture(method, "json")).unwrap()).unwrap();
        assert_eq!((model.method(), expected.len()), (method, 9));
        for (found, expected) in predictions(&model).into_iter().zip(expected) {
            // Another processor rounds the factorisation differently.
            assert!((found / expected - 1.0).abs() < 1e-7, "{method}: {found} for {expected}");
        }
    }
}

/// A model with a GP for each target, logarithms and an outlier.
const PARTS_FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workflow/fixtures/v2-parts");

fn list_forecast_values(model: &Model) -> Vec<f64> {
    let forecasts = model.forecast(&[[0.5, 1.2], [3.0, 0.4]]).unwrap();
    forecasts.iter().flat_map(|it| [it.mean, it.variance, it.interval.0, it.interval.1]).collect()
}

/// A model with a categorical input, and thousands separators.
const LEVELS_FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workflow/fixtures/v2-levels.sgp");

#[test]
fn a_released_file_with_levels_still_reads_queries_the_same() {
    let file = ModelFile::load(LEVELS_FIXTURE).unwrap();
    let queries = table::Table::from_bytes("queries.csv", "area;soil\n1.500;CLAY\n800;sand\n1.500;peat\n").unwrap();
    let rows = file.schema.select_rows(&queries, tabular::Columns::Queries, false).unwrap();
    assert_eq!(rows.dataset().x, [[1., 0., 0.], [0., 1., 0.], [0., 0., 1.], [1500., 800., 1500.]].concat());
    let Prediction { mean, variance, .. } = file.model.predict(&rows.x()).unwrap();
    assert!((mean[0] - 1.5).abs() < 0.01 && (mean[1] - 2.8).abs() < 0.01 && variance[2] > 100.0 * variance[0]);
}

#[test]
fn a_released_file_with_transforms_still_predicts_the_same() {
    let model = Model::load(format!("{PARTS_FIXTURE}.sgp")).unwrap();
    let expected: Vec<f64> = serde_json::from_slice(&fs::read(format!("{PARTS_FIXTURE}.json")).unwrap()).unwrap();
    assert_eq!((model.parts().len(), &model.report().outliers[..], expected.len()), (2, &[5][..], 16));
    for (found, expected) in list_forecast_values(&model).into_iter().zip(expected) {
        assert!((found / expected - 1.0).abs() < 1e-7, "{found} for {expected}");
    }
}

#[test]
#[ignore = "adds the fixture of a new method; those that exist must never change"]
fn write_missing_fixtures() {
    for method in methods().filter(|&method| !fixture(method, "sgp").exists()) {
        let file = small(method);
        file.save(fixture(method, "sgp")).unwrap();
        fs::write(fixture(method, "json"), format!("{:?}\n", predictions(&file.model))).unwrap();
    }
    if !fs::exists(LEVELS_FIXTURE).unwrap() {
        let text = "soil;area;y\nclay;1.500,0;1,5\nclay;400,0;0,4\nsand;800,0;2,8\nsand;2.000,0;4,0\n";
        let table = table::Table::from_bytes("soils.csv", text).unwrap();
        let training = tabular::TrainingTable::select(table, &Default::default(), None).unwrap();
        let fit = Gp::new(Method::Exact).noise(1e-4).fit_table(&training, Hyperparameters::Keep).unwrap();
        fit.file.save(LEVELS_FIXTURE).unwrap();
    }
    if !fs::exists(format!("{PARTS_FIXTURE}.sgp")).unwrap() {
        let (x, y) = rows(24);
        let (x, y): (Vec<_>, Vec<_>) =
            x.iter().zip(y).map(|(x, y)| (x.map(f64::exp), [y, 2.0 + x[1] + 0.01 * y.sin()])).unzip();
        let gp = Gp::default().transform(Transform::Log(0.5)).log_inputs(vec![0]).outliers(vec![5]);
        let model = gp.fit(&x, &y).unwrap();
        model.save(format!("{PARTS_FIXTURE}.sgp")).unwrap();
        fs::write(format!("{PARTS_FIXTURE}.json"), format!("{:?}\n", list_forecast_values(&model))).unwrap();
    }
}

#[test]
fn a_low_rank_file_does_not_grow_with_the_rows() {
    for method in
        methods().filter(|&method| method == Method::Subset || !method.descriptor().capabilities.stores_training_data)
    {
        let gp = Gp::new(method).kernel(Rbf::default().lengthscale(1.0).variance(1e6)).size(8);
        let [few, many] = [300, 6000].map(rows).map(|(x, y)| bytes(&gp.condition(&x, &y).unwrap().into()).len());
        assert_eq!(few, many, "{method}");
    }
}

#[test]
fn a_failed_save_keeps_the_earlier_file() {
    let (directory, (x, y)) = (tempfile::tempdir().unwrap(), rows(10));
    let path = directory.path().join("model.sgp");
    fs::write(&path, "earlier").unwrap();
    let own_mean = Gp::default().mean(Mean::function(|point: &[f64]| point[0])).condition(&x, &y).unwrap();
    std::assert_matches!(own_mean.save(&path).unwrap_err().fault, Fault::Unsavable(_));
    let mut misnamed = small(Method::Dtc);
    misnamed.schema.inputs.pop();
    std::assert_matches!(misnamed.save(&path).unwrap_err().fault, Fault::Unsavable(_));
    replace(&path, |out| out.write_all(&[0; 1 << 16]).and(Err(std::io::Error::other("disk full")))).unwrap_err();
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    for impossible in ["", "new/", "new/.", "missing/model.sgp", "model.sgp/inside", &"long".repeat(100)] {
        assert!(check_replaceable(&directory.path().join(impossible)).is_err(), "{impossible}");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [private, link] = ["private.sgp", "link.sgp"].map(|name| directory.path().join(name));
    fs::write(&private, "").unwrap();
    fs::set_permissions(&private, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&private, &link).unwrap();
    small(Method::Dtc).save(&link).unwrap();
    assert!(link.is_symlink() && Model::load(&private).is_ok());
    assert_eq!(fs::metadata(&private).unwrap().permissions().mode() & 0o777, 0o600);
}

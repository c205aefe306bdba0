//! Public files in their publishers' own layouts, found through `$SPARSEGP_DATA`.

use crate::*;
use sparsegp_table::{Header, Note};
use std::path::PathBuf;

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SPARSEGP_DATA").expect("SPARSEGP_DATA names the data directory")).join(name)
}

#[test]
#[ignore = "needs $SPARSEGP_DATA"]
fn raw_files_read_as_published() {
    for (name, rows, first, last) in [
        (
            "co2_mm_mlo.txt",
            788,
            "1958,3,1958.2027,315.7,314.43,-1,-9.99,-0.99",
            "2023,10,2023.7917,418.82,422.17,27,0.44,0.16",
        ),
        (
            "co2-mm-mlo.csv",
            820,
            "1958-03,1958.2027,315.71,314.44,-1,-9.99,-0.99",
            "2026-06,2026.4583,431.44,429.06,19,0.35,0.15",
        ),
        (
            "auto-mpg.data",
            398,
            "18,8,307,130,3504,12,70,1,chevrolet chevelle malibu",
            "31,4,119,82,2720,19.4,82,1,chevy s-10",
        ),
        ("synchronous_machine.csv", 557, "3,0.66,0.34,0.383,1.563", "6,0.99,0.01,0.16,1.34"),
        ("airquality.csv", 153, "1,41,190,7.4,67,5,1", "153,20,223,11.5,68,9,30"),
        ("daily-min-temperatures.csv", 3650, "1981-01-01,20.7", "1990-12-31,13"),
        (
            "Real estate valuation data set.xlsx",
            414,
            "1,2012.9166667,32,84.87882,10,24.98298,121.54024,37.9",
            "414,2013.5,6.5,90.45606,9,24.97433,121.5431,63.9",
        ),
        (
            "Concrete_Data.xls",
            1030,
            "540,0,0,162,2.5,1040,676,28,79.98611076",
            "260.9,100.5,78.3,200.6,8.6,864.5,761.5,28,32.401235144",
        ),
    ] {
        let options =
            ReadOptions { header: (name == "co2-mm-mlo.csv").then_some(Header::None), ..ReadOptions::default() };
        let table = Table::read_with(path("raw").join(name), &options).unwrap();
        let row = |row| table.columns().iter().map(|column| column.cell(row).to_csv()).collect::<Vec<_>>().join(",");
        assert_eq!((table.n_rows(), row(0), row(rows - 1)), (rows, first.into(), last.into()), "{name}");
    }
}

#[test]
#[ignore = "needs $SPARSEGP_DATA"]
fn faults_of_raw_files_are_named() {
    assert_fails(Table::read(path("raw/co2-mm-mlo.csv")), "the header has 6 name(s) but the rows have 7");
    let cars = Table::read(path("raw/auto-mpg.data")).unwrap();
    assert_fails(
        cars.select(&Selection { targets: vec!["1".into()], ..inputs(&["4"]) }),
        "line 33, column \"column4\"",
    );
    let air = Table::read(path("raw/airquality.csv")).unwrap();
    let data = air.select(&Selection { drop_missing: true, ..Selection::default() }).unwrap();
    assert_eq!((data.n_rows(), data.inputs.len(), data.notes.contains(&Note::SkippedRowLabels)), (111, 5, true));
}

#[test]
#[ignore = "needs $SPARSEGP_DATA"]
fn published_files_equal_their_clean_copies() {
    let numbers = |name: &str| {
        Table::read(path(name)).unwrap().into_dataset(&Selection::default()).map(|data| (data.x, data.y)).unwrap()
    };
    for (published, clean) in [
        ("published/kin40k.csv.gz", "kin40k.csv"),
        ("published/elevators.csv.gz", "elevators.csv"),
        ("published/pumadyn32nm.csv.gz", "pumadyn32nm.csv"),
        ("published/banana_large.csv", "banana.csv"),
    ] {
        assert!(numbers(published) == numbers(clean), "{published}");
    }
}

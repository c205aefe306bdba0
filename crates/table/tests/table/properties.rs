//! Seeded property tests.

use crate::binary::{gzip, npy, workbook};
use crate::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sparsegp_table::{ColumnSpec, Header, csv_text};

const PIECES: &[&str] = &[
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    "\n",
    "\r",
    "\"",
    "#",
    "-",
    ".",
    "0",
    "1",
    "2",
    "1,234",
    "5.678",
    "e9",
    "x",
    "é",
    "NA",
    "true",
    "Total",
    "2024-01-31",
    "01/02/2024",
    "T",
    "10:00",
    "Z",
    "Jan",
    "\u{a0}",
    "\u{feff}",
    "sep=",
    "\u{1a}",
];

/// Whatever reads must have finite numbers of the right shape, and cells that can be shown.
fn exercise(file: &[u8], header: Option<Header>) {
    let table = match Table::from_reader("data", file, &ReadOptions { header, ..ReadOptions::default() }) {
        Ok(table) => table,
        Err(error) => return assert!(error.to_string().starts_with("data")),
    };
    for column in table.columns() {
        (0..table.n_rows()).for_each(|row| drop(column.cell(row).to_csv()));
    }
    if let Ok(data) = table.select(&Selection { drop_missing: true, ..Selection::default() }) {
        let width: usize = data.inputs.iter().map(ColumnSpec::count_matrix_columns).sum();
        assert_eq!((data.x.len(), data.y.len()), (data.n_rows() * width, data.n_rows()));
        assert!(data.n_rows() > 0 && data.x.iter().chain(&data.y).all(|value| value.is_finite()));
        assert_eq!(table.select_like(&data.inputs, &data.targets, None, true).unwrap().x, data.x);
    }
}

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() }
}

const DIALECTS: &[(&str, &str)] =
    &[(",", "."), (";", ","), (";", "."), ("\t", ","), ("  ", "."), (" ", ","), (", ", ".")];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_bytes_give_a_table_or_an_error(file in vec(any::<u8>(), 0..100)) {
        exercise(&file, None);
    }

    #[test]
    fn any_table_like_text_gives_a_table_or_an_error(
        pieces in vec(select(PIECES), 0..30),
        header in select(&[None, None, Some(Header::None), Some(Header::Line(1)), Some(Header::Line(2))][..]),
    ) {
        exercise(pieces.concat().as_bytes(), header);
    }

    #[test]
    fn damaged_files_give_a_table_or_an_error(kind in 0..3usize, damage in vec((any::<Index>(), any::<u8>()), 1..4)) {
        static FILES: std::sync::LazyLock<[Vec<u8>; 3]> = std::sync::LazyLock::new(|| {
            [gzip(b"x,y\n1,2\n"), npy("<f8", "False", "(2, 2)", &[1; 32]), workbook(&["Data"]).unwrap()]
        });
        let mut file = FILES[kind].clone();
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file) = byte);
        exercise(&file, None);
    }

    #[test]
    fn numbers_survive_every_dialect(
        rows in vec((-1e9..1e9f64, prop::num::f64::NORMAL, -1.0..1.0f64).prop_map(<[f64; 3]>::from), 1..6),
        (separator, mark) in select(DIALECTS),
        end in select(&["\n", "\r\n", "\r", "\n\n"][..]),
        has_header: bool,
    ) {
        let header = has_header.then(|| ["a", "b", "y"].join(separator));
        let lines = rows.iter().map(|row| row.map(|value| format!("{value:?}").replace('.', mark)).join(separator));
        let data = load(header.into_iter().chain(lines).collect::<Vec<_>>().join(end)).unwrap();
        let expected: Vec<_> = (0..3).flat_map(|column| rows.iter().map(move |row| row[column])).collect();
        prop_assert_eq!([data.x, data.y].concat(), expected);
    }

    #[test]
    fn written_text_reads_back(text in "[a-c#\"][a-c ,;\"\n\t#=]{0,8}[a-c\"]") {
        let table = table(format!("name,x,y\nfirst,0.5,1\n{},1,2\n", csv_text(&text)));
        prop_assert_eq!(table.columns()[0].cell(1).to_string(), text);
    }
}

//! Reading one share of a file's rows.

use crate::binary::{npy, workbook};
use crate::*;
use sparsegp_table::{Note, Share};

fn share(file: &[u8], index: usize, count: usize) -> Result<Dataset, Error> {
    let mut saved = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut saved, file).unwrap();
    let share = Share { index, count: count.try_into().unwrap() };
    Table::read_share(saved.path(), &ReadOptions::default(), share)?.into_dataset(&Selection::default())
}

#[track_caller]
fn assert_shares_make_the_whole(file: &[u8], count: usize) {
    let whole = load(file).unwrap();
    for index in 0..count {
        let own = share(file, index, count).unwrap();
        let dealt = |values: &[f64]| -> Vec<f64> {
            values.chunks(whole.n_rows()).flat_map(|column| column.iter().skip(index).step_by(count)).copied().collect()
        };
        assert_eq!((own.x, own.y), (dealt(&whole.x), dealt(&whole.y)));
        assert!(own.lines.iter().eq(whole.lines.iter().skip(index).step_by(count)));
        std::assert_matches!(own.notes[0], Note::Read { rows, .. } if rows == whole.n_rows());
    }
}

#[test]
fn a_cell_in_one_share_settles_the_others() {
    // Long enough for several pieces. One late row shows that months come first, and that commas are decimal.
    let line = |row: usize| {
        if row == 14_000 { "01/13/2024\t2,5\n".into() } else { format!("01/02/2024\t{},125\n", row % 900 + 1) }
    };
    let file = format!("day\ty\n{}Total\t9\n", (0..15_001).map(line).collect::<String>());
    assert_shares_make_the_whole(file.as_bytes(), 3);
}

#[test]
fn arrays_and_workbooks() {
    let doubles: Vec<u8> = (0..15).flat_map(|value| f64::from(value).to_le_bytes()).collect();
    assert_shares_make_the_whole(&npy("<f8", "False", "(5, 3)", &doubles), 2);
    assert_shares_make_the_whole(&npy("<f8", "True", "(5, 3)", &doubles), 3);
    assert_shares_make_the_whole(b"1 1:2\n2 3:4\n3 2:5\n", 2);
    assert_shares_make_the_whole(&workbook(&["one"]).unwrap(), 2);
}

#[test]
fn faults_name_the_files_own_line() {
    assert_fails(share(b"x,y\n1,2\n3,4\n5,oops\n7,8\n9,1\n", 1, 2), "line 4");
    assert_fails(share(b"x,y\n1,2\n3,4\n", 2, 3), "2 rows are too few for 3 shares");
    assert_fails(share(b"x\ty\n1.500\t1\n5\t1\n2.500\t1\n800\t1\n3.500\t1\n", 0, 2), "fraction or thousands");
}

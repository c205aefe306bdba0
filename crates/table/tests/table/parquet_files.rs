//! Parquet files, written here with the `parquet` crate.

use crate::*;
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use sparsegp_table::ColumnKind;

const SCHEMA: &str = "message trial {
    required binary site (STRING);
    required int32 day (DATE);
    required int64 time (TIMESTAMP(NANOS, true));
    required int32 price (DECIMAL(5, 2));
    repeated int32 tags;
    optional double y;
    required int64 __index_level_0__;
}";

fn write_column<T: DataType>(group: &mut SerializedRowGroupWriter<&mut Vec<u8>>, values: &[T::T], levels: &[i16]) {
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, Some(levels), Some(&[0; 2])).unwrap();
    column.close().unwrap();
}

/// Three row groups of two rows, where the last `y` is null.
fn create_file(compression: Compression) -> Vec<u8> {
    let pandas = KeyValue::new("pandas".into(), r#"{"index_columns": ["__index_level_0__"]}"#.to_owned());
    let properties =
        WriterProperties::builder().set_compression(compression).set_key_value_metadata(Some(vec![pandas]));
    let (mut bytes, schema) = (Vec::new(), parquet::schema::parser::parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(&mut bytes, schema.into(), properties.build().into()).unwrap();
    for y_levels in [[1, 1], [1, 1], [1, 0]] {
        let mut group = writer.next_row_group().unwrap();
        write_column::<ByteArrayType>(&mut group, &["NA".into(), "EU".into()], &[0; 2]);
        write_column::<Int32Type>(&mut group, &[-1, 19_753], &[0; 2]);
        write_column::<Int64Type>(&mut group, &[0, 43_200_000_000_000], &[0; 2]);
        write_column::<Int32Type>(&mut group, &[-150, 7], &[0; 2]);
        write_column::<Int32Type>(&mut group, &[1, 2], &[1; 2]);
        write_column::<DoubleType>(&mut group, &[0.5, 1.5][..1 + y_levels[1] as usize], &y_levels);
        write_column::<Int64Type>(&mut group, &[4, 9], &[0; 2]);
        group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

#[test]
fn typed_columns_read_under_each_codec() {
    let selection = Selection { drop_missing: true, ..inputs(&["site", "day", "time", "price"]) };
    for codec in
        [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::GZIP(Default::default()), Compression::LZ4_RAW]
    {
        let data = table(create_file(codec)).select(&selection).unwrap();
        assert_eq!((names(&data)[4], &data.y[..]), ("y", &[0.5, 1.5, 0.5, 1.5, 0.5][..]));
        let first_rows: Vec<_> = data.x.chunks(5).map(|column| [column[0], column[1]]).collect();
        assert_eq!(first_rows, [[0., 1.], [1., 0.], [0., 0.], [-1., 19_753.], [0., 0.5], [-1.5, 0.07]]);
        assert_eq!([data.inputs[1].kind, data.inputs[2].kind], [ColumnKind::Date, ColumnKind::Instant]);
    }
}

#[test]
fn nulls_lists_and_damage_are_errors() {
    let file = create_file(Compression::SNAPPY);
    assert_fails(table(&file).select(&inputs(&["day"])), "row 6, column \"y\": the cell is empty");
    assert_fails(load(&file), "column \"tags\": has the type list");
    assert_fails(load(&file[..file.len() - 9]), "not a readable Parquet file");
    assert_eq!(names(&load("PAR1,y\n1,2\n").unwrap()), ["PAR1", "y"]);
}

//! Converts Parquet's typed values to cells.

use crate::column::DeclaredType;
use crate::{Column, format_date};
use jiff::Timestamp;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

const BATCH_ROWS: usize = 8192;
/// The cell of a date outside the years -9999 to 9999.
const OUT_OF_RANGE: &str = "out of range";

/// What a column's physical values stand for.
pub(super) enum ValueType {
    /// The physical values themselves.
    Plain,
    Unsigned,
    Float16,
    Decimal {
        scale: i32,
    },
    Date,
    Timestamp {
        unit_nanoseconds: i128,
        is_utc: bool,
    },
    String,
    Unsupported(&'static str),
}

impl ValueType {
    /// Older writers give only the converted type, which the library also derives from a logical type.
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => Self::Unsupported("list"),
            (Some(LogicalType::Timestamp(timestamp)), ..) => {
                let unit_nanoseconds = match timestamp.unit {
                    TimeUnit::MILLIS => 1_000_000,
                    TimeUnit::MICROS => 1000,
                    TimeUnit::NANOS => 1,
                };
                Self::Timestamp { unit_nanoseconds, is_utc: timestamp.is_adjusted_to_u_t_c }
            }
            (_, TIMESTAMP_MILLIS, _) => Self::Timestamp { unit_nanoseconds: 1_000_000, is_utc: true },
            (_, TIMESTAMP_MICROS, _) => Self::Timestamp { unit_nanoseconds: 1000, is_utc: true },
            (.., Type::INT96) => Self::Timestamp { unit_nanoseconds: 1000, is_utc: false },
            (Some(LogicalType::Time(_)), ..) | (_, TIME_MILLIS | TIME_MICROS, _) => Self::Unsupported("time of day"),
            (Some(LogicalType::Float16), ..) => Self::Float16,
            (_, DATE, _) => Self::Date,
            (_, DECIMAL, _) if column.type_precision() > 38 => Self::Unsupported("decimal of over 38 digits"),
            (_, DECIMAL, _) => Self::Decimal { scale: column.type_scale() },
            (_, UINT_32 | UINT_64, _) => Self::Unsigned,
            (_, UTF8 | ENUM, _) | (None, NONE, Type::BYTE_ARRAY) => Self::String,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Unsupported("binary"),
            _ => Self::Plain,
        }
    }

    pub fn get_declared_type(&self) -> DeclaredType {
        match *self {
            Self::String => DeclaredType::String,
            Self::Unsupported(name) => DeclaredType::Unsupported(name.into()),
            _ => DeclaredType::None,
        }
    }

    /// Adds a column chunk to `column`. `shape` is its row count, and the definition level of a value that is not null.
    pub fn read_chunk(&self, reader: ColumnReader, shape: (usize, i16), column: &mut Column) -> Result<()> {
        let is_unsigned = matches!(self, Self::Unsigned);
        match reader {
            _ if matches!(self, Self::Unsupported(_)) => {
                (0..shape.0).for_each(|_| column.push_text(b""));
                Ok(())
            }
            ColumnReader::BoolColumnReader(reader) => read_values(reader, shape, column, |&value, column| {
                column.push_text(if value { b"true" } else { b"false" });
            }),
            ColumnReader::Int32ColumnReader(reader) => read_values(reader, shape, column, |&value, column| {
                self.push_integer(if is_unsigned { value.cast_unsigned().into() } else { value.into() }, column);
            }),
            ColumnReader::Int64ColumnReader(reader) => read_values(reader, shape, column, |&value, column| {
                self.push_integer(if is_unsigned { value.cast_unsigned().into() } else { value.into() }, column);
            }),
            ColumnReader::Int96ColumnReader(reader) => {
                read_values(reader, shape, column, |value, column| self.push_integer(value.to_micros().into(), column))
            }
            ColumnReader::FloatColumnReader(reader) => {
                read_values(reader, shape, column, |&value, column| column.push_number(value.into()))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                read_values(reader, shape, column, |&value, column| column.push_number(value))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                read_values(reader, shape, column, |value, column| self.push_bytes(value.data(), column))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read_values(reader, shape, column, |value, column| self.push_bytes(value.data(), column))
            }
        }
    }

    fn push_integer(&self, value: i128, column: &mut Column) {
        let text = match *self {
            // Parsing rounds once, where dividing by a power of ten would round twice.
            Self::Decimal { scale } => {
                return column.push_number(format!("{value}e{}", -scale).parse().unwrap_or(f64::NAN));
            }
            Self::Date => format_date(value as f64),
            Self::Timestamp { unit_nanoseconds, is_utc } => {
                let nanoseconds = value * unit_nanoseconds;
                let is_in_range =
                    (Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond()).contains(&nanoseconds);
                let text = is_in_range
                    .then(|| Timestamp::from_nanosecond(nanoseconds).ok())
                    .flatten()
                    .map(|it| it.to_string());
                text.map(|text| if is_utc { text } else { text.replace('Z', "") })
            }
            _ if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => return column.push_number(value as f64),
            // As text, a long identifier keeps all its digits.
            _ => Some(value.to_string()),
        };
        column.push_text(text.as_deref().unwrap_or(OUT_OF_RANGE).as_bytes());
    }

    fn push_bytes(&self, bytes: &[u8], column: &mut Column) {
        match (self, bytes) {
            (Self::Float16, &[low, high]) => column.push_number(half::f16::from_le_bytes([low, high]).into()),
            (Self::Decimal { .. }, [first, rest @ ..]) => {
                // Big-endian two's complement.
                let value =
                    rest.iter().fold(i128::from(first.cast_signed()), |value, &byte| value << 8 | i128::from(byte));
                self.push_integer(value, column);
            }
            _ => column.push_text(bytes.trim_ascii()),
        }
    }
}

fn read_values<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    (row_count, defined_level): (usize, i16),
    column: &mut Column,
    push_value: impl Fn(&T::T, &mut Column),
) -> Result<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    while column.tags.len() < row_count {
        let batch_rows = BATCH_ROWS.min(row_count - column.tags.len());
        let (record_count, ..) = reader.read_records(batch_rows, Some(&mut levels), None, &mut values)?;
        if record_count == 0 {
            return Err(ParquetError::EOF("a column has fewer rows than its row group".into()));
        }
        // A required column has no levels.
        levels.resize(record_count, defined_level);
        let mut batch = values.drain(..);
        for level in levels.drain(..) {
            match (level == defined_level).then(|| batch.next()).flatten() {
                Some(value) => push_value(&value, column),
                None => column.push_text(b""),
            }
        }
    }
    Ok(())
}

//! Decompresses Zstandard pages in Rust, where the `parquet` crate would need a C library.

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use ruzstd::decoding::StreamingDecoder;
use std::io::Read;

/// The pages of a column chunk, from a reader that takes them for uncompressed.
pub(super) struct ZstdPages<R> {
    compressed: R,
    /// The most that a page may expand to.
    max_bytes: u64,
}

impl<R> ZstdPages<R> {
    /// `chunk_bytes` is the uncompressed size of the whole chunk.
    pub fn new(compressed: R, chunk_bytes: i64) -> Self {
        Self { compressed, max_bytes: chunk_bytes.clamp(0, i32::MAX.into()).cast_unsigned() }
    }

    /// Decompresses what follows the first `offset` bytes of `page`.
    fn decompress(&self, page: &[u8], offset: usize) -> Result<Bytes> {
        let reject = |reason: &str| ParquetError::General(format!("a Zstandard page {reason}"));
        let (levels, mut frames) = page.split_at_checked(offset).ok_or_else(|| reject("is cut short"))?;
        let mut bytes = levels.to_vec();
        while !frames.is_empty() {
            let decoder = StreamingDecoder::new(&mut frames).map_err(|_| reject("has an invalid header"))?;
            decoder.take(self.max_bytes + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > self.max_bytes {
                return Err(reject("is larger than its column chunk"));
            }
        }
        Ok(bytes.into())
    }
}

impl<R: PageReader> Iterator for ZstdPages<R> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl<R: PageReader> PageReader for ZstdPages<R> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.compressed.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => *buf = self.decompress(buf, 0)?,
            // Version 2 leaves the levels uncompressed.
            Some(Page::DataPageV2 { buf, is_compressed: true, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                *buf = self.decompress(buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)?;
            }
            _ => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.compressed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.compressed.skip_next_page()
    }
}

#[cfg(test)]
mod tests {
    use super::ZstdPages;
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    #[test]
    fn frames_after_the_levels_expand_up_to_the_chunk_size() {
        let frame = compress_to_vec(&[7; 50][..], CompressionLevel::Fastest);
        let page = [&[1, 2][..], &frame, &frame].concat();
        assert_eq!(ZstdPages::new((), 102).decompress(&page, 2).unwrap(), [&[1, 2][..], &[7; 100]].concat());
        assert!(ZstdPages::new((), 101).decompress(&page, 2).unwrap_err().to_string().contains("larger"));
        assert!(ZstdPages::new((), 102).decompress(&page, 1).unwrap_err().to_string().contains("invalid header"));
    }
}

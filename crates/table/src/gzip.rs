//! Decompresses gzip members in turn. Unlike flate2's `MultiGzDecoder` it accepts zeros after a member, with which
//! tapes and archives pad a file to a whole block.

use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read};

/// Holds the current member, or `None` after the last.
pub(crate) struct GzipReader<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> GzipReader<R> {
    pub fn new(source: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, source))))
    }
}

/// Skips zeros, and returns true if another byte follows.
fn skip_padding(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = source.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zero_count => source.consume(zero_count),
        }
    }
}

impl<R: Read> Read for GzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let byte_count = member.read(buffer)?;
            if byte_count > 0 || buffer.is_empty() {
                return Ok(byte_count);
            }
            let has_next = skip_padding(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_next).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

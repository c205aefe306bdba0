//! The header before a model's bytes. It is the same in every format version, so that any release can tell a
//! newer file from a damaged one.

use std::io::{self, Read, Write};

use super::Fault;

/// The latest format version that this release reads.
pub const VERSION: u16 = 2;
/// The largest body of a model file: 16 GiB, or about 60,000 inducing points.
pub const MAX_BYTES: u64 = 1 << 34;
/// The first bytes of every model file.
pub const SIGNATURE: &[u8] = b"sparsegp model";

fn checksum(version: u16, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&version.to_le_bytes());
    hasher.update(body);
    hasher.finalize()
}

pub fn write(version: u16, body: &[u8], out: &mut dyn Write) -> io::Result<()> {
    let length = body.len() as u64;
    if length > MAX_BYTES {
        return Err(io::Error::other(format!("the model takes {length} bytes, over the limit of {MAX_BYTES}")));
    }
    let parts =
        [SIGNATURE, &version.to_le_bytes(), &length.to_le_bytes(), &checksum(version, body).to_le_bytes(), body];
    parts.into_iter().try_for_each(|part| out.write_all(part))
}

/// Memory grows with the bytes that arrive, whatever `limit` is.
fn read_up_to(source: impl Read, limit: u64) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes).map_err(Fault::Read)?;
    Ok(bytes)
}

fn field<const BYTES: usize>(source: impl Read) -> Result<[u8; BYTES], Fault> {
    read_up_to(source, BYTES as u64)?.try_into().map_err(|_| Fault::Damaged("it ends within its header".into()))
}

pub fn read(mut source: impl Read) -> Result<Vec<u8>, Fault> {
    if read_up_to(&mut source, SIGNATURE.len() as u64)? != SIGNATURE {
        return Err(Fault::Foreign);
    }
    let version = u16::from_le_bytes(field(&mut source)?);
    let length = u64::from_le_bytes(field(&mut source)?);
    let expected = u32::from_le_bytes(field(&mut source)?);
    if length > MAX_BYTES {
        return Err(Fault::Damaged(format!("its header claims {length} bytes, over the limit of {MAX_BYTES}")));
    }
    let body = read_up_to(source, length + 1)?;
    match body.len() as u64 {
        found if found < length => Err(Fault::Damaged(format!("it is cut short, with {found} of {length} bytes"))),
        found if found > length => Err(Fault::Damaged("it is longer than its header says".into())),
        _ if checksum(version, &body) != expected => Err(Fault::Damaged("its checksum does not match".into())),
        _ if version > VERSION => Err(Fault::Newer(version)),
        _ => Ok(body),
    }
}

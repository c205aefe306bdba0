//! What each writer leaves on disk, after success and after failure.

use std::fs;
use std::io::{Error, ErrorKind, Write};
use std::sync::Barrier;

use sparsegp_atomic::{check_replaceable, create_new, replace};

#[test]
fn a_failed_write_changes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| directory.path().join(name));
    let fail = |out: &mut dyn Write| out.write_all(&[0; 1 << 16]).and(Err(Error::other("disk full")));
    fs::write(&old, "kept").unwrap();
    assert_eq!(replace(&old, fail).unwrap_err().to_string(), "disk full");
    assert_eq!(create_new(&new, fail).unwrap_err().to_string(), "disk full");
    check_replaceable(&new).unwrap();
    assert_eq!(fs::read_to_string(&old).unwrap(), "kept");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn one_of_several_concurrent_creators_succeeds() {
    let directory = tempfile::tempdir().unwrap();
    let (path, barrier) = (&directory.path().join("file"), &Barrier::new(4));
    // The barrier holds every thread until all have seen that the file is absent.
    let create = |id: u8| {
        create_new(path, |out| {
            barrier.wait();
            out.write_all(&[id])
        })
    };
    let results = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|id| scope.spawn(move || create(id))).map(|thread| thread.join().unwrap())
    });
    let stored_id = usize::from(fs::read(path).unwrap()[0]);
    for (id, result) in results.into_iter().enumerate() {
        assert_eq!(result.err().map(|error| error.kind()), (id != stored_id).then_some(ErrorKind::AlreadyExists));
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn an_unwritable_path_is_refused_with_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let read_only = fs::File::create(directory.path().join("read-only")).unwrap();
    let mut permissions = read_only.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    read_only.set_permissions(permissions).unwrap();
    let cases = [
        ("", ErrorKind::IsADirectory),
        ("new/", ErrorKind::IsADirectory),
        ("missing/file", ErrorKind::NotFound),
        ("read-only", ErrorKind::PermissionDenied),
    ];
    for (name, expected) in cases {
        assert_eq!(check_replaceable(&directory.path().join(name)).unwrap_err().kind(), expected, "{name}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_is_written_directly() {
    use std::os::fd::AsRawFd;
    let (reader, writer) = std::io::pipe().unwrap();
    let path = std::path::PathBuf::from(format!("/dev/fd/{}", writer.as_raw_fd()));
    replace(&path, |out| out.write_all(b"text")).unwrap();
    assert_eq!(create_new(&path, |out| out.write_all(b"more")).unwrap_err().kind(), ErrorKind::AlreadyExists);
    drop(writer);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "text");
}

//! Any bytes give a model or an error, never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rmpv::Value;
use sparsegp::file::Fault;
use sparsegp::{Data, Mat, Method, ModelFile, Run};

use crate::{HEADER_BYTES, fixture, methods};

fn released(method: Method) -> Vec<u8> {
    std::fs::read(fixture(method, "sgp")).unwrap()
}

/// A file with a right header, made as the manual describes it.
fn sealed(version: u16, body: &[u8]) -> Vec<u8> {
    let (version, length) = (version.to_le_bytes(), (body.len() as u64).to_le_bytes());
    let checksum = crc32fast::hash(&[&version, body].concat()).to_le_bytes();
    [b"sparsegp model".as_slice(), &version, &length, &checksum, body].concat()
}

fn fault(bytes: &[u8]) -> Fault {
    ModelFile::read(bytes, &Run::default()).unwrap_err()
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let whole = released(Method::Dtc);
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        for fault in [fault(&whole[..at]), fault(&changed)] {
            assert!(matches!((at, &fault), (..14, Fault::Foreign) | (14.., Fault::Damaged(_))), "{at}: {fault}");
        }
    }
    std::assert_matches!(fault(&[&whole[..], b"\n"].concat()), Fault::Damaged(_));
}

#[test]
fn foreign_newer_and_absurd_files_are_told_apart() {
    std::assert_matches!(ModelFile::read(std::io::repeat(0), &Run::default()), Err(Fault::Foreign));
    std::assert_matches!(fault(&sealed(3, b"anything")), Fault::Newer(3));
    let mut huge = released(Method::Vfe);
    huge[16..24].fill(0xff);
    assert!(fault(&huge).to_string().contains("over the limit"));
    let deep = [b"\x81\xa1x".as_slice(), &[0x91; 100_000]].concat();
    std::assert_matches!(fault(&sealed(1, &deep)), Fault::Unusable(_));
}

#[test]
fn an_unknown_key_is_refused_and_format_2_is_read() {
    let mut root = rmpv::decode::read_value(&mut &released(Method::Vfe)[HEADER_BYTES..]).unwrap();
    let encode = |root: &Value| {
        let mut body = Vec::new();
        rmpv::encode::write_value(&mut body, root).unwrap();
        sealed(2, &body)
    };
    assert_eq!(ModelFile::read(&encode(&root)[..], &Run::default()).unwrap().model.method(), Method::Vfe);
    let Value::Map(entries) = &mut root else { panic!("the body is a map") };
    entries.push(("transform".into(), "log".into()));
    std::assert_matches!(fault(&encode(&root)), Fault::Unusable(reason) if reason.contains("transform"));
}

/// The route to every value but those deep in long arrays, which would crowd out the rest.
fn routes(value: &Value, route: Vec<usize>, found: &mut Vec<Vec<usize>>) {
    let children: Vec<&Value> = match value {
        Value::Array(items) => items.iter().take(2).collect(),
        Value::Map(entries) => entries.iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    };
    children.into_iter().enumerate().for_each(|(at, child)| routes(child, [&route[..], &[at]].concat(), found));
    found.push(route);
}

fn mutate(root: &mut Value, place: Index, choice: Index) {
    let mut found = Vec::new();
    routes(root, Vec::new(), &mut found);
    let value = place.get(&found).iter().fold(root, |value, &at| match value {
        Value::Array(items) => &mut items[at],
        Value::Map(entries) => &mut entries[at].1,
        _ => unreachable!("routes lead through arrays and maps"),
    });
    let numbers = [0.0, -1.0, 0.5, 5e-324, 1e-200, 1e99, 1e200, -1e308, f64::INFINITY, f64::NAN];
    let words = ["", "auto", "exact", "rff", "zero", "linear", "fitc", "vfe", "rbf", "white(variance=1)"];
    let kernels = ["constant(variance=1e250)", "rbf(lengthscale=[1, 1, 1], variance=1)", "constant(variance=1)[9]"];
    match value {
        Value::F64(number) => *number = *choice.get(&numbers),
        Value::Integer(_) => *value = (*choice.get(&[0, 1, 2, 3, 19, 1 << 32, 1 << 63, u64::MAX])).into(),
        Value::Boolean(flag) => *flag = !*flag,
        Value::String(_) => *value = (*choice.get(&[&words[..], &kernels].concat())).into(),
        Value::Array(items) => items.resize(*choice.get(&[0, 1, items.len() / 2, items.len() + 1]), 1.0.into()),
        Value::Map(entries) if !entries.is_empty() => drop(entries.remove(choice.index(entries.len()))),
        _ => *value = choice.get(&[1.0.into(), Value::Array(vec![1.0.into(); 2])]).clone(),
    }
}

/// A file that opens must also be safe to use.
fn open_and_use(body: &[u8]) {
    let Ok(ModelFile { model, .. }) = ModelFile::read(&sealed(1, body)[..], &Run::default()) else { return };
    let (x, y) = (Mat::from_fn(2, model.inputs(), |i, k| (i + k) as f64), Mat::zeros(2, model.targets()));
    if let Ok(prediction) = model.predict(&x) {
        assert!(prediction.mean.iter().all(|mean| mean.is_finite()));
        assert!(prediction.noisy_variance.iter().all(|variance| *variance >= 0.0));
    }
    drop((model.gradients(&x), model.sample(&x, 1, 0), model.update(Data::new(&x, &y).unwrap())));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn changed_fields_never_panic(
        method in select(methods().collect::<Vec<_>>()),
        changes in prop::collection::vec(any::<(Index, Index)>(), 1..3),
    ) {
        let mut root = rmpv::decode::read_value(&mut &released(method)[HEADER_BYTES..]).unwrap();
        changes.into_iter().for_each(|(place, choice)| mutate(&mut root, place, choice));
        let mut body = Vec::new();
        rmpv::encode::write_value(&mut body, &root).unwrap();
        open_and_use(&body);
    }

    #[test]
    fn changed_bytes_under_a_right_checksum_never_panic(
        method in select(methods().collect::<Vec<_>>()),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut body = released(method).split_off(HEADER_BYTES);
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut body) = byte);
        open_and_use(&body);
    }
}

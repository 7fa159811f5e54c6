//! Tensors, conversions and `.npy` files.

use ipujit::{DType, Tensor, f16};

use crate::support::assert_mentions;

/// A file as NumPy's format description has it.
pub(crate) fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{:<117}\n", format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn read(file: &[u8], dtype: Option<DType>) -> ipujit::Result<Tensor> {
    Tensor::from_npy(file, dtype)
}

fn from_f64(values: &[f64], dtype: DType) -> ipujit::Result<Tensor> {
    read(&npy("'<f8'", false, &format!("({},)", values.len()), bytemuck::cast_slice(values)), Some(dtype))
}

#[test]
fn every_type_and_shape_survives_a_file() {
    for &dtype in DType::ALL {
        for shape in [&[][..], &[0], &[3], &[2, 0, 5], &[2, 3, 4]] {
            let bytes = (0..shape.iter().product::<usize>() * dtype.size()).map(|i| (i % 2) as u8).collect();
            let tensor = Tensor::from_bytes(dtype, shape, bytes).unwrap();
            assert_eq!(read(&tensor.to_npy(), None).unwrap(), tensor);
        }
    }
}

#[test]
fn fortran_order_and_big_endian_give_the_same_array() {
    let column_major = (0..4u16).flat_map(|k| (0..3).flat_map(move |j| (0..2).map(move |i| 1000 * i + 10 * j + k)));
    let data: Vec<u8> = column_major.flat_map(u16::to_be_bytes).collect();
    let tensor = read(&npy("'>u2'", true, "(2, 3, 4)", &data), None).unwrap();
    let expected: Vec<u16> = (0..24).map(|n| n / 12 * 1000 + n / 4 % 3 * 10 + n % 4).collect();
    assert_eq!((tensor.shape(), tensor.to_vec::<u16>().unwrap()), (&[2, 3, 4][..], expected));
    assert!(read(&npy("'>f4'", true, "(0, 3)", &[]), None).unwrap().is_empty());
}

#[test]
fn headers_of_other_versions_and_writers_are_read() {
    let text = r#"{ "shape" : (1,2), "fortran_order":False,"descr":"<u2"}"#;
    for version in [2, 3] {
        let length = (text.len() as u32).to_le_bytes();
        let file = [&b"\x93NUMPY"[..], &[version, 0], &length, text.as_bytes(), &[1, 0, 0, 1]].concat();
        let tensor = read(&file, None).unwrap();
        assert_eq!((tensor.shape(), tensor.to_vec::<u16>().unwrap()), (&[1, 2][..], vec![1, 256]));
    }
}

#[test]
fn fp8_and_nan_payloads_keep_their_bits() {
    for descr in ["'|V1'", "'<V1'", "'<f1'"] {
        assert_mentions(read(&npy(descr, false, "()", &[7]), Some(DType::F16)).unwrap_err(), &["raw bytes", "FP8"]);
        assert_eq!(read(&npy(descr, false, "(2,)", &[0x80, 7]), None).unwrap(), Tensor::from_slice(&[0x80u8, 7]));
    }
    assert_eq!(read(&npy("'<f2'", false, "()", &[1, 0x7c]), Some(DType::F16)).unwrap().as_bytes(), [1, 0x7c]);
}

#[test]
fn a_type_may_have_the_native_order_or_none() {
    for descr in ["'=f4'", "'f4'"] {
        assert_eq!(
            read(&npy(descr, false, "(1,)", &1.5f32.to_le_bytes()), None).unwrap(),
            Tensor::from_slice(&[1.5f32])
        );
    }
}

#[test]
fn wide_types_need_a_dtype() {
    for (descr, name) in [("'<f8'", "float64"), ("'<i8'", "int64"), ("'<u8'", "uint64")] {
        let file = npy(descr, false, "(1,)", &[0; 8]);
        assert_mentions(read(&file, None).unwrap_err(), &[name, "give a `dtype`"]);
        assert_eq!(read(&file, Some(DType::I16)).unwrap(), Tensor::from_slice(&[0i16]));
    }
}

#[test]
fn a_value_that_does_not_fit_is_an_error() {
    let ranges = [
        (DType::U8, 0.0, 255.0),
        (DType::I8, -128.0, 127.0),
        (DType::U16, 0.0, 65535.0),
        (DType::I16, -32768.0, 32767.0),
        (DType::U32, 0.0, 4294967295.0),
        (DType::I32, -2147483648.0, 2147483647.0),
        (DType::Bool, 0.0, 1.0),
    ];
    for (dtype, least, most) in ranges {
        from_f64(&[least, most], dtype).unwrap();
        for bad in [least - 1.0, most + 1.0, 0.5, f64::NAN, f64::INFINITY, 1e300] {
            assert_mentions(from_f64(&[0.0, bad], dtype).unwrap_err(), &["does not fit", "element 1"]);
        }
    }
    assert_mentions(from_f64(&[65520.0], DType::F16).unwrap_err(), &["65520.0 does not fit in f16"]);
    assert_mentions(from_f64(&[1e39], DType::F32).unwrap_err(), &["does not fit in f32"]);
    assert_mentions(Tensor::from_slice(&[-1i8]).convert(DType::U32).unwrap_err(), &["-1 does not fit in u32"]);
}

#[test]
fn doubles_round_once_on_their_way_to_halves() {
    // 2049 lies midway between two halves, and a float cannot tell these three apart.
    let values =
        [2049.0 - 1e-9, 2049.0, 2049.0 + 1e-9, -2049.0 - 1e-9, 2051.0 - 1e-9, 65519.99999, 1e-300, f64::INFINITY];
    let expected = [2048.0, 2048.0, 2050.0, -2050.0, 2050.0, 65504.0, 0.0, f32::INFINITY].map(f16::from_f32);
    assert_eq!(from_f64(&values, DType::F16).unwrap().to_vec::<f16>().unwrap(), expected);
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let cases = [
        (npy("'<f4'", false, "(3,)", &[0; 11]), "ends early"),
        (vec![], "numpy.save"),
        (b"1.0, 2.0, 3.0\n".to_vec(), "numpy.save"),
        (npy("'<c8'", false, "(1,)", &[0; 8]), "not real numbers"),
        (npy("'|O'", false, "(1,)", &[0; 8]), "not real numbers"),
        (npy("[('a', '<f4')]", false, "(1,)", &[0; 4]), "not real numbers"),
        (npy("'<f4'", false, "(4294967296, 4294967296)", &[]), "limit"),
        (npy("'<f4'", true, "(0, 18446744073709551615)", &[]), "limit"),
    ];
    for (file, cause) in cases {
        assert_mentions(read(&file, None).unwrap_err(), &[cause]);
    }
}

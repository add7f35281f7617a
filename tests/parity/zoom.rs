use lsi_fuse::{Fusion, Params};
use lsi_nn::tensors;
use lsi_score::MINECLIP_CALIBRATION;
use lsi_zoom::{LEVELS, Scan, crop};

use crate::vectors::Within::Absolute;
use crate::vectors::{Vectors, assert_close, frame, json, number, of_frame, of_plane};

fn scan() -> Scan {
    let facts = json("zoom.json");
    Scan {
        crops: None,
        size: frame(0).size,
        grid: number(&facts["strides"]) as usize,
        window: number(&facts["ker_size"]),
        levels: (0..LEVELS).collect(),
    }
}

#[test]
fn windows_and_crops() {
    let (vectors, scan, image) = (Vectors::open("zoom"), scan(), frame(0));
    assert_eq!(scan.windows(), vectors.rects("windows"));
    let (distinct, indices) = scan.distinct_crops();
    assert_eq!(indices.iter().map(|index| distinct[*index]).collect::<Vec<_>>(), vectors.rects("rects"));
    assert_eq!(distinct.len() as f64, number(&json("zoom.json")["distinct_rects"]));

    for (index, &[window, level]) in (0..).zip(vectors.indices("crop_index").as_chunks().0) {
        let zoomed = image.zoomed(crop(scan.size, scan.windows()[window], level), scan.size);
        assert_close("crop", &of_frame(&zoomed), &vectors.get("crops").get(index), Absolute(1.0));
    }
}

#[test]
fn fusing() {
    let (vectors, fusion) = (Vectors::open("zoom"), Fusion::new(&scan(), &Params { crops: 3, blur: None }));
    let logits = tensors::to_vec(&vectors.get("logits"));
    assert_close("coverage", &of_plane(&fusion.coverage), &vectors.get("coverage"), Absolute(1e-9));
    let fused = fusion.average(&logits);
    for (name, ours) in [
        ("blurred", fused.blurred(fusion.kernel)),
        ("fused", fused),
        ("map", fusion.label(&logits, MINECLIP_CALIBRATION)),
    ] {
        assert_close(name, &of_plane(&ours), &vectors.get(name), Absolute(1e-4));
    }
    assert_eq!(Fusion::new(&scan(), &Params { crops: 3, blur: Some(37) }).kernel, fusion.kernel);
}

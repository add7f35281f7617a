//! The real SigLIP, which this test downloads once (813 MB), against `transformers`.

use std::path::Path;

use lsi_nn::tensors;
use lsi_vision::{Frame, Size};
use serde::Deserialize;
use tch::{Device, Tensor};

use crate::support::{Lab, TESTS};

#[derive(Deserialize)]
struct Reference {
    sizes: Vec<Size>,
    texts: Vec<String>,
    image_embeds: Vec<Vec<f32>>,
    text_embeds: Vec<Vec<f32>>,
    logits_less_bias: Vec<Vec<f32>>,
}

fn picture(size: Size) -> Frame {
    let channel = |index: usize| {
        let ((x, y), c) = (size.position(index / 3), index % 3);
        (x / 8 * 37 + y / 5 * 23 + c * (x + 60)) as u8
    };
    Frame { size, pixels: (0..3 * size.area()).map(channel).collect() }
}

#[test]
fn siglip_matches_transformers() {
    let reference: Reference =
        lsi_artifacts::files::read_json(&Path::new(TESTS).join("cli/siglip.json")).unwrap();
    let lab = Lab::empty();
    let scorer =
        lsi_score::load_scorer(lab.run(&["siglip", "stage=scorer"]).folder("scorer"), Device::Cpu).unwrap();
    let images = scorer.embed_frames(&reference.sizes.into_iter().map(picture).collect::<Vec<_>>());
    let prompt = scorer.prompt(&reference.texts[0], &reference.texts[1..]).unwrap();
    let texts = tensors::unit(&Tensor::from_slice2(&prompt.features));
    let logits = images.matmul(&texts.tr()) * f64::from(prompt.scale);
    for (name, ours, theirs) in [
        ("images", images, reference.image_embeds),
        ("texts", texts, reference.text_embeds),
        ("logits", logits, reference.logits_less_bias),
    ] {
        let errors = tensors::to_vec(&(ours - Tensor::from_slice2(&theirs)).abs().amax(1, false));
        println!("{name}: {errors:?}");
        assert!(errors.iter().all(|error| *error < 1e-3), "{name}: {errors:?}");
    }
}

use lsi_nn::{Source, TorchFile, Weights};
use lsi_score::{Clip, ClipConfig, clip_tokens};
use tch::{Device, Kind, Tensor};

use crate::vectors::Within::{Absolute, Either};
use crate::vectors::{Formula, Vectors, assert_close, frame, json, list, number, path};

#[test]
fn both_variants_at_full_size() {
    let (vectors, keys) = (Vectors::open("mineclip"), json("mineclip_keys.json"));
    let load = |variant: &str| {
        let formula = Formula::new(&keys[variant]["keys"], |key| key.trim_start_matches("model.").to_owned());
        Weights::load(&formula, Device::Cpu, |scope| {
            Clip::new(scope, &ClipConfig::mineclip(variant == "attn"))
        })
        .unwrap()
        .0
    };
    let (attn, frames) = (load("attn"), (0..16).map(frame).collect::<Vec<_>>());
    let texts = attn.embed_texts(&vectors.get("tokens"));
    let pictures =
        attn.embed_crops(&frames.iter().map(|frame| (frame, frame.size.rect())).collect::<Vec<_>>());
    assert_close("text_features", &texts, &vectors.get("text_features"), Absolute(2e-4));
    assert_close("image_features", &pictures, &vectors.get("image_features"), Absolute(2e-4));

    let clips = Tensor::stack(
        &[
            pictures.shallow_clone(),
            pictures.flip(0),
            pictures.narrow(0, 0, 3).constant_pad_nd([0, 0, 13, 0]),
        ],
        0,
    );
    for (variant, clip) in [("attn", attn), ("avg", load("avg"))] {
        let pooled = clip.pool(&clips, &(0..16).collect::<Vec<_>>());
        let adapted = clip.adapt(&pooled);
        for (name, ours, tolerance) in [
            ("logits", clip.logits(&adapted, &texts), 2e-3),
            ("video_features", pooled, 2e-4),
            ("video_adapted", adapted, 2e-4),
        ] {
            assert_close(name, &ours, &vectors.get(&format!("{variant}.{name}")), Absolute(tolerance));
        }
    }
}

/// The ids are those in CLIP's own documentation for this phrase.
#[test]
fn the_tokenizer_frames_and_cuts_a_text() {
    assert_eq!(clip_tokens("A photo of a cat")[..8], [49406, 320, 1125, 539, 320, 2368, 49407, 0]);
    assert_eq!(clip_tokens(&"cat ".repeat(100))[75..], [2368, 49407]);
}

/// Its tensors share storage, and have offsets and transposed strides.
#[test]
fn a_torch_file_is_read_whatever_its_layout() {
    let file = TorchFile::open(&path("containers/mineclip_tiny.pth"), |key| {
        Some(key.strip_prefix("state_dict.")?.to_owned())
    })
    .unwrap();
    for row in json("containers/mineclip_tiny.json")["tensors"].as_array().unwrap() {
        let tensor = file.read(row[0].as_str().unwrap()).unwrap();
        assert_eq!(tensor.size(), list::<i64>(&row[1]));
        assert_close("sum", &tensor.sum(Kind::Double), &Tensor::from(number(&row[3])), Either(1e-6));
    }
}

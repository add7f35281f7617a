use lsi_nn::{Weights, tensors};
use lsi_train_unet::{Architecture, Network, smooth};
use lsi_vision::Size;
use tch::{Device, Tensor};

use crate::vectors::Within::Absolute;
use crate::vectors::{Formula, Vectors, assert_close, frame, json, of_frame, of_plane};

#[test]
fn the_swin_unet_and_the_steps_around_it() {
    let (vectors, formula, image) =
        (Vectors::open("unet"), Formula::new(&json("unet_keys.json")["keys"], str::to_owned), frame(0));
    assert_close(
        "resized",
        &of_frame(&image.resized(Size::square(224))),
        &vectors.get("resized"),
        Absolute(1.0),
    );

    let architecture = Architecture { conv: None, prompt_width: 512 };
    let (network, _) =
        Weights::load(&formula, Device::Cpu, |scope| Network::new(scope, &architecture)).unwrap();
    let outputs =
        network.logits(&vectors.get("resized").repeat([2, 1, 1, 1]), &vectors.get("text_features")).sigmoid();
    assert_close("output", &outputs.get(0), &vectors.get("output"), Absolute(2e-4));
    let every_fourth = outputs.get(1).slice(0, 0, None, 4).slice(1, 0, None, 4);
    assert_close("output_other_text", &every_fourth, &vectors.get("output_other_text"), Absolute(2e-4));

    let map = smooth(&tensors::to_planes(&vectors.get("output").unsqueeze(0))[0], image.size);
    assert_close("map", &of_plane(&map), &vectors.get("map"), Absolute(1e-5));
    assert_close(
        "heatmap",
        &Tensor::from_slice(&map.to_bytes(Size::square(64))),
        &vectors.get("heatmap"),
        Absolute(1.0),
    );
}

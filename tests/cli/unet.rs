//! The choices in `train-unet`.

use lsi_artifacts::episodes::FRAMES;
use lsi_artifacts::labels::LABELS;
use lsi_nn::{Safetensors, Source};
use lsi_train_unet::Mapper;
use tch::Device;

use crate::support::Lab;

/// It downloads the ImageNet weights once (113 MB).
#[test]
fn the_swin_unet_starts_from_imagenet_on_the_way_down_and_up() {
    let (lab, name) = (Lab::after_smoke(), "microsoft/swin-tiny-patch4-window7-224");
    let init = format!("train-unet.init={name}");
    let swin = [
        "train-unet.model=swin",
        "train-unet.recipe=paper",
        "train-unet.updates=1",
        "train-unet.batch=1",
        "train-unet.rate=0",
    ];
    let run = lab.run(&[&swin[..], &[&init, "stage=train-unet"]].concat());
    let ours = Safetensors::open(&run.folder("train-unet").join("weights.safetensors")).unwrap();
    let theirs =
        Safetensors::open(&lsi_nn::hub::file(name, "model.safetensors", false).unwrap().unwrap()).unwrap();
    let keys = theirs.read("swin.encoder.layers.1.blocks.1.attention.self.key.weight").unwrap();
    for level in ["layers.1", "layers_up.2"] {
        assert_eq!(
            ours.read(&format!("swin_unet.{level}.blocks.1.attn.qkv.weight")).unwrap().chunk(3, 0)[1],
            keys
        );
    }
}

#[test]
fn one_unet_learns_two_prompts() {
    let lab = Lab::after_smoke();
    let base = ["scorer.mini.updates=200", "train-unet.updates=400"];
    let [sky, grass] =
        ["prompt=sky", "prompt=grass"].map(|prompt| lab.run(&[&base[..], &[prompt, "stage=fuse"]].concat()));
    let more = format!("train-unet.more_labels=['{}']", grass.id("fuse"));
    let both = lab.run(&[&base[..], &["prompt=sky", "stage=train-unet", &more]].concat());

    let frames = FRAMES.open(sky.folder("zoom")).unwrap().frames(0..60).unwrap();
    for (asked, other) in [(&sky, &grass), (&grass, &sky)] {
        let maps = Mapper::load(both.folder("train-unet"), asked.folder("prompt"), Device::Cpu.into())
            .unwrap()
            .maps(&frames);
        let [own_error, other_error] = [asked, other].map(|run| {
            let labels = LABELS.open(run.folder("fuse")).unwrap().planes(0..60).unwrap();
            maps.iter().zip(labels).map(|(map, label)| (map.mean() - label.mean()).abs()).sum::<f64>()
        });
        assert!(own_error < other_error / 3.0, "{own_error} against {other_error}");
    }
}

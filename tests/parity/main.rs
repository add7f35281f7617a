//! Our arithmetic against outputs of the authors' code. `vectors/README.md` defines every figure.
//! `LSI_PARITY_DIR` names another folder of vectors.

mod actions;
mod agent;
mod behaviour;
mod cuda_graph;
mod fused;
mod jump;
mod learning;
mod mineclip;
mod pairing;
mod returns;
mod unet;
mod update;
mod vectors;
mod zoom;

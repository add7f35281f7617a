"""LS-Imagine from Python: runs, trained agents, datasets, and the built-in world as `ls_imagine:Voxel-v0`."""

import gymnasium

from ._agent import Agent, Imagined
from ._arguments import Id
from ._dataset import Dataset
from ._native import Error
from ._run import Run, run
from ._voxel import VoxelEnv

__all__ = ["Agent", "Dataset", "Error", "Id", "Imagined", "Run", "VoxelEnv", "run"]

gymnasium.register("Voxel-v0", entry_point="ls_imagine:VoxelEnv")

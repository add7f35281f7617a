"""Prints the model's loss as TensorBoard reads it from the one run in a folder."""

import json
import sys
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

(run,) = Path(sys.argv[1]).iterdir()
events = EventAccumulator(str(run)).Reload().Scalars("model_loss")
print(json.dumps([{"step": event.step, "value": round(event.value, 1)} for event in events]))

"""Plain model classes. They run without Triton, and only they import torch."""

import os

from inference_sidecar.contract import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)  # here, so that it holds however Triton was started

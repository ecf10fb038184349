"""Plain model classes. They run without Triton, and only they import torch.

Each ends its constructor with one inference, so that a model that has loaded is known to work.
"""

import os

from inference_sidecar.contract import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)  # here, so that it holds however Triton was started
os.environ["USE_HUB_KERNELS"] = "0"  # or transformers downloads code for a model that it loads onto a GPU
# oneDNN keeps a compiled kernel for each shape of input, a thousand by default, and they are large.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "48")
os.environ.setdefault("LRU_CACHE_CAPACITY", "8")

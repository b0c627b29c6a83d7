"""Networks and estimators: the only importer of PyTorch and scikit-learn, with `study`."""

import os

# OpenMP's threads spin while they wait for each other. With another program on one core, that makes a small network
# train many times slower. The runtime reads this when PyTorch or LightGBM is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

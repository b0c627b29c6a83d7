"""Networks and estimators: the only importer of PyTorch and scikit-learn, with `study`."""

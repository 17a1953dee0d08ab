"""The verbs as PyTorch's operators. Only this package and `texelle.torch` import PyTorch."""

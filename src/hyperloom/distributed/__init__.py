"""Training across processes and machines, on `torch.distributed`."""

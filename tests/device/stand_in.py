"""A second device for machines that have none.

It computes with the CPU's kernels and refuses what CUDA refuses: operands on two devices, a CPU
generator, a product of integers, and NumPy's reading its memory. It cannot show a fault or the
speed of a CUDA kernel.
"""

from contextlib import contextmanager

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

NAME = "lazy"
"""Autograd accepts this type in every build. PrivateUse1 would stay registered afterwards."""

INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.mv, aten.addmv, aten.dot}


def tensors_in(values):
    """Return the tensors among an operation's arguments, some of which are lists."""
    flat = [item for value in values for item in (value if type(value) is list else [value])]
    return [item for item in flat if isinstance(item, Tensor)]


def _mapped(change, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(change, item) for item in value])
    return change(value) if isinstance(value, Tensor) else value


class Mode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Nothing is compiled here, and skipping imports the compiler.


class Remote(Tensor):
    """A tensor that says it is on the second device. Its values are those of `held`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = cls._make_wrapper_subclass(
            cls,
            held.shape,
            strides=None if held.is_sparse else held.stride(),
            storage_offset=None if held.is_sparse else held.storage_offset(),
            dtype=held.dtype,
            layout=held.layout,
            device=torch.device(NAME, 0),
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})

    # With these two, `Module.to` keeps each parameter's identity, as it does for CUDA.
    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return Remote(inner["held"])

    def numpy(self, *, force=False):
        if not force:
            raise TypeError(f"can't convert {self.device} device type tensor to numpy")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        return torch.nn.Parameter(copy) if isinstance(self, torch.nn.Parameter) else copy

    def __repr__(self):
        return f"Remote({self.held})"


class _Backend(Mode):
    """Catches the operations that have no `Remote` operand but name the device."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})


@contextmanager
def second_device():
    """Make the device `NAME` work in this thread."""
    # `torch.tensor(..., device=...)` otherwise moves its result where no mode can see it.
    before = torch._C._only_lift_cpu_tensors()
    torch._C._set_only_lift_cpu_tensors(True)
    try:
        with _Backend():
            yield
    finally:
        torch._C._set_only_lift_cpu_tensors(before)


def _run(op, args, kwargs):
    operands = tensors_in([*args, *kwargs.values()])
    remote = {id(tensor.held): tensor for tensor in operands if isinstance(tensor, Remote)}
    target = kwargs.get("device")
    goes_there = target.type == NAME if target else bool(remote)
    if not remote and not goes_there:
        return op(*args, **kwargs)
    _check(op, args, kwargs, operands)
    if op is aten.copy_.default:
        goes_there = isinstance(args[0], Remote)
    args, values = _mapped(
        lambda tensor: getattr(tensor, "held", tensor), (args, [*kwargs.values()])
    )
    kwargs = dict(zip(kwargs, values, strict=True)) | ({"device": "cpu"} if target else {})
    out = op(*args, **kwargs)
    if not goes_there:
        return out
    if op._schema.is_mutable:
        return _mapped(lambda held: remote[id(held)], out)
    return _mapped(Remote, out)


def _check(op, args, kwargs, operands):
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{op}: expected a '{NAME}' device type for generator but found 'cpu'")
    if op.overloadpacket in _PRODUCTS and not args[0].is_floating_point():
        raise RuntimeError(f"{op} is not implemented for {args[0].dtype}")
    if op.overloadpacket is aten._fused_adam_:
        _check_adam(*args)
    if op in (aten.copy_.default, aten._to_copy.default):
        return
    on_host = [tensor for tensor in operands if not isinstance(tensor, Remote)]
    if op.overloadpacket in INDEXING:
        # Indices may come from the host, and so may one value to write.
        operands = [args[0], *(values for values in args[2:3] if values.ndim)]
        on_host = [tensor for tensor in operands if not isinstance(tensor, Remote)]
    elif torch.Tag.pointwise in op.tags:
        # A host tensor without dimensions counts as a number, unless it is written to.
        on_host = [t for t in on_host if t.ndim or (op._schema.is_mutable and t is args[0])]
    if on_host:
        raise RuntimeError(f"{op}: expected all tensors to be on the same device")


def _check_adam(parameters, gradients, means, squares, _, steps):
    """CUDA's kernel walks the memory of all four in step, and reads each count as a float32."""
    for *parts, step in zip(parameters, gradients, means, squares, steps, strict=True):
        layouts = {(part.dtype, part.held.squeeze().stride()) for part in parts}
        if len(layouts) > 1 or step.dtype != torch.float32:
            raise RuntimeError("fused Adam needs the same dtype and layout throughout")

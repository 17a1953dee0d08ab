"""Registers an operator with PyTorch, and calls it by the shortest way that the moment allows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import forward_ad

Tensors: TypeAlias = tuple[Any, ...]
"""An operator's tensors, of which the optional ones may be `None`."""
Options: TypeAlias = tuple[Any, ...]
"""Its other arguments, which follow them."""

_PLAIN = (Tensor, torch.nn.Parameter)


class Operator:
    """An operator whose tensors all start with a batch axis, in which a length of 1 serves every entry.

    A subclass gives the schema, and says how to allocate, compute and differentiate the results.
    """

    name: str
    tensors: str
    """The tensors' part of the schema."""
    options: str
    gradients = 0
    """How many gradients it returns, one for each tensor after the first; 0 if it returns one result."""
    is_linear = False
    """Whether its backward pass needs only the shape and type of its tensors."""

    def allocate(self, tensors: Tensors, options: Options) -> Any:
        """The results, with no values yet."""
        raise NotImplementedError

    def compute(self, tensors: Tensors, options: Options) -> Any:
        """The results, from tensors in memory."""
        raise NotImplementedError

    def backward(
        self, tensors: Tensors, options: Options, needed: Sequence[bool], upstream: Tensors
    ) -> Tensors:
        """The gradient by each tensor that needs one."""
        raise NotImplementedError(
            f"texelle::{self.name} has no gradient: for second derivatives, use `sample`"
        )

    def tangent(self, tensors: Tensors, options: Options, tangents: Tensors) -> Any:
        """How the results change along the tensors' tangents."""
        raise NotImplementedError(f"texelle::{self.name} is differentiated in reverse mode only")

    def __init__(self) -> None:
        name, count = f"texelle::{self.name}", self.tensors.count(",") + 1
        results = ", ".join(["Tensor"] * max(self.gradients, 1))
        tags = (torch.Tag.pt2_compliant_tag,)
        torch.library.define(name, f"({self.tensors}, {self.options}) -> ({results})", tags=tags)
        self.registered = getattr(torch.ops.texelle, self.name).default

        def setup(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            _Call(self, inputs[count:]).save(ctx, inputs[:count])

        def backward(ctx: Any, *upstream: Tensor) -> Tensors:
            gradients = ctx.call.backward(ctx, ctx.needs_input_grad[:count], upstream)
            return *gradients, *[None] * len(ctx.call.options)

        def fake(*given: Any) -> Any:
            place_of(given[:count])
            return self.allocate(given[:count], given[count:])

        def batched(info: Any, axes: Sequence[int | None], *arguments: Any) -> Any:
            return self._batched(info.batch_size, axes[:count], arguments[:count], arguments[count:])

        torch.library.impl(name, ["cpu", "cuda"], lambda *given: self.compute(given[:count], given[count:]))
        torch.library.register_fake(name, fake)
        torch.library.register_autograd(name, backward, setup_context=setup)
        torch.library.register_vmap(name, batched)

    def __call__(self, tensors: Tensors, options: Options) -> Any:
        if torch.compiler.is_compiling():
            return self.registered(*tensors, *options)
        if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
            return _Transformed.apply(_Call(self, options), *tensors)
        # The dispatcher would take longer than a small call does, so it is passed by unless something watches it.
        watched = torch._C._len_torch_dispatch_stack() or torch._C._is_tracing()
        differentiated = False
        for tensor in tensors:
            if tensor is not None:
                watched = watched or type(tensor) not in _PLAIN or not _is_in_memory(tensor)
                differentiated = differentiated or tensor.requires_grad
        if watched:
            return self.registered(*tensors, *options)
        if differentiated and torch.is_grad_enabled():
            return _Eager.apply(_Call(self, options), *tensors)
        return self.compute(tensors, options)

    def _batched(self, size: int, axes: Sequence[int | None], tensors: Tensors, options: Options) -> Any:
        """The rule for `vmap`: its axis joins the batch."""
        stacks: list[Any] = [
            None if tensor is None else tensor[None] if axis is None else tensor.movedim(axis, 0)
            for tensor, axis in zip(tensors, axes)
        ]
        entries = next((stack.shape[1] for stack in stacks if stack is not None and stack.shape[1] != 1), 1)

        def joined(stack: Tensor) -> Tensor:
            if stack.shape[:2] == (1, 1) and not self.gradients:
                return stack[0]
            return stack.expand(size, entries, *stack.shape[2:]).flatten(0, 1)

        results = self.registered(*[None if stack is None else joined(stack) for stack in stacks], *options)
        if not self.gradients:
            return results.unflatten(0, (size, entries)), 0
        wanted = options[0]
        gradients = [
            result.unflatten(0, (size, entries)).sum_to_size(size, *stack.shape[1:]) if want else result
            for result, stack, want in zip(results, stacks[1:], wanted)
        ]
        return tuple(gradients), tuple(0 if want else None for want in wanted)


def place_of(tensors: Tensors) -> torch.device:
    """The device that all the tensors are on. It raises if there are several."""
    place: torch.device = tensors[0].device
    for tensor in tensors[1:]:
        if tensor is not None and tensor.device != place:
            raise ValueError(f"the tensors must be on the same device, not on {place} and {tensor.device}")
    return place


def _is_in_memory(tensor: Tensor) -> bool:
    """Whether its address has its values: PyTorch can keep zeros, a negation or a batch without storing them."""
    return torch._C._has_storage(tensor) and tensor.data_ptr() != 0 and not tensor.is_neg()


class _Call:
    """An operator with its options, which PyTorch passes on without looking into it."""

    def __init__(self, operator: Operator, options: Options) -> None:
        self.operator, self.options = operator, options

    def save(self, ctx: Any, tensors: Tensors) -> None:
        if self.operator.is_linear:
            tensors = tuple(tensor.new_empty(()).expand(tensor.shape) for tensor in tensors)
        ctx.call = self
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    def backward(self, ctx: Any, needed: Sequence[bool], upstream: Tensors) -> Tensors:
        gradients = self.operator.backward(ctx.saved_tensors, self.options, needed, upstream)
        return tuple([gradient if need else None for gradient, need in zip(gradients, needed)])


def _backward(ctx: Any, *upstream: Tensor) -> Tensors:
    return None, *ctx.call.backward(ctx, ctx.needs_input_grad[1:], upstream)


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Tensor) -> Any:
        call.save(ctx, tensors)
        return call.operator.compute(tensors, call.options)

    backward = staticmethod(_backward)


class _Transformed(torch.autograd.Function):
    """The form that `torch.func` and the forward mode need, which takes longer to call."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *tensors: Tensor) -> Any:
        return call.operator.registered(*tensors, *call.options)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        inputs[0].save(ctx, inputs[1:])

    backward = staticmethod(_backward)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> Any:
        return ctx.call.operator.tangent(ctx.saved_tensors, ctx.call.options, tangents)

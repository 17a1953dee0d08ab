"""Work on PyTorch's tensors, which are on a GPU or the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import texelle
import texelle.torch
import torch
from torch.nn import functional

from .pair import Pair, Run

SCANS = (2, 1, 160, 192, 224)
CT, ZOOMED = (301, 512, 512), (452, 400, 400)


def named(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def stacked(shape: tuple[int, ...], count: int) -> tuple[int, ...]:
    return (count * shape[0], *shape[1:])


def smooth_noise(shape: tuple[int, ...], device: str) -> Any:
    coarse = torch.randn(*shape[:2], *[8] * (len(shape) - 2), device=device)
    return functional.interpolate(coarse, shape[2:], mode="bilinear" if len(shape) == 4 else "trilinear")


def smooth_grid(shape: tuple[int, ...], device: str) -> Any:
    """The identity, and a displacement of about 2% of the size."""
    axes = len(shape) - 2
    identity = torch.eye(axes, axes + 1, device=device).expand(shape[0], -1, -1)
    shifts = smooth_noise((shape[0], axes, *shape[2:]), device).movedim(1, -1)
    return (functional.affine_grid(identity, list(shape), align_corners=False) + 0.04 * shifts).contiguous()


def grid_sample(
    device: str, shape: tuple[int, ...], points: int, channels_last: bool, backward: bool
) -> Pair:
    """On a smooth grid, or at so many scattered points. The backward pass gives both gradients."""
    image, axes = torch.rand(shape, device=device), len(shape) - 2
    if channels_last:
        image = image.movedim(1, -1).contiguous().movedim(-1, 1)
    scattered = torch.rand(shape[0], *[1] * (axes - 1), points, axes, device=device) * 2 - 1
    inputs = (
        image.requires_grad_(backward),
        (scattered if points else smooth_grid(shape, device)).requires_grad_(backward),
    )
    calls: list[Run] = [
        partial(call, *inputs, align_corners=False)
        for call in (texelle.torch.grid_sample, functional.grid_sample)
    ]
    if backward:
        results = [call() for call in calls]
        upstream = torch.rand_like(results[1])
        calls = [
            partial(torch.autograd.grad, result, inputs, upstream, retain_graph=True) for result in results
        ]
    work = f"{named(shape)}{' channels last' * channels_last}, {f'{points} points' if points else 'a smooth grid'}"
    return Pair(work, "torch", calls[0], calls[1], peak=peak_bytes if device == "cuda" else None)


def affine_batch(backward: bool) -> Pair:
    """With `backward`, it is the warp and then the gradient by its matrices."""
    scans = smooth_noise(SCANS, "cuda")
    theta = (
        torch.eye(3, 4, device="cuda") + 0.05 * torch.randn(SCANS[0], 3, 4, device="cuda")
    ).requires_grad_(backward)
    # From indices, x last, to PyTorch's coordinates, x first.
    signed = torch.eye(4, device="cuda")
    lengths = torch.tensor(SCANS[2:], device="cuda")
    signed[:3, :3], signed[:3, 3] = torch.diag(2 / lengths).flip(0), (1 / lengths - 1).flip(0)
    back = signed.inverse()[:3]
    matrices = back[:, :3] @ theta @ signed + back[:, 3:] * torch.eye(4, device="cuda")[3]
    own = matrices.detach().requires_grad_(backward)
    upstream = torch.rand_like(scans)

    def ours() -> Any:
        warped = texelle.warp(scans, own, axes=(2, 3, 4), mode="border")
        return (
            back[:, :3].T @ torch.autograd.grad(warped, own, upstream)[0] @ signed.T if backward else warped
        )

    def theirs() -> Any:
        grid = functional.affine_grid(theta, list(SCANS), align_corners=False)
        warped = functional.grid_sample(scans, grid, align_corners=False)
        return torch.autograd.grad(warped, theta, upstream)[0] if backward else warped

    return Pair(named(SCANS), "torch", ours, theirs, 1e-2, peak_bytes)


def peak_bytes(run: Run) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return int(torch.cuda.max_memory_allocated() - before)


def zoom_ct(order: int, scans: int = 1) -> Pair:
    """Of so many scans, end to end."""
    import cupy
    from cupyx.scipy import ndimage

    shape, zoomed = stacked(CT, scans), stacked(ZOOMED, scans)
    scan = cupy.random.random(shape, cupy.float32)
    factors = [new / old for new, old in zip(zoomed, shape, strict=True)]
    ours, theirs = (
        partial(module.zoom, scan, factors, order=order, mode="mirror")
        for module in (texelle.ndimage, ndimage)
    )
    return Pair(f"{named(shape)} to {named(zoomed)}", "cupy", ours, theirs)


def zoom_labels(count: int = 100) -> Pair:
    noise = smooth_noise((1, 1, *CT), "cuda")
    labels = ((noise - noise.min()) / (noise.max() - noise.min()) * (count - 1)).round().to(torch.uint8)

    def a_label_at_a_time() -> Any:
        most = torch.zeros(1, 1, *ZOOMED, device="cuda")
        winners = torch.zeros_like(most, dtype=torch.uint8)
        for label in range(count):
            share = functional.interpolate((labels == label).float(), ZOOMED, mode="trilinear")
            winners.masked_fill_(share > most, label)
            torch.maximum(most, share, out=most)
        return winners

    ours = partial(texelle.resize, labels, (1, 1, *ZOOMED), "label")
    return Pair(f"{named(CT)} to {named(ZOOMED)}, {count} labels", "torch", ours, a_label_at_a_time)


def shrink_frames(shape: tuple[int, ...], size: tuple[int, int]) -> Pair:
    frames = torch.rand(shape, device="cuda")
    theirs = partial(functional.interpolate, frames, size, mode="bilinear", antialias=True)
    return Pair(
        f"{named(shape)} to {named(size)}",
        "torch",
        partial(texelle.resize, frames, (*shape[:2], *size)),
        theirs,
        peak=peak_bytes,
    )


def on_gpu() -> dict[str, Callable[[], Pair]]:
    grids = {"registration": (SCANS, 0, False), "features": ((8, 64, 256, 256), 0, False)}
    for name, shape, points in (
        ("tri-plane", (3, 32, 512, 512), 1 << 20),
        ("grid", (1, 16, 128, 128, 128), 1 << 21),
    ):
        grids |= {name: (shape, points, False), f"{name}-channels-last": (shape, points, True)}
    pairs: dict[str, Callable[[], Pair]] = {}
    for name, arguments in grids.items():
        pairs[f"grid_sample/{name}"] = partial(grid_sample, "cuda", *arguments, False)
        pairs[f"grid_sample/{name}/backward"] = partial(grid_sample, "cuda", *arguments, True)
    return pairs | {
        "grid_sample/small": partial(grid_sample, "cuda", (1, 1, 32, 32), 0, False, False),
        "affine": partial(affine_batch, False),
        "affine/gradient": partial(affine_batch, True),
        "zoom/linear": partial(zoom_ct, 1),
        "zoom/cubic": partial(zoom_ct, 3),
        "zoom/labels": zoom_labels,
        "shrink/4k": partial(shrink_frames, (16, 3, 2160, 3840), (540, 960)),
        "shrink/224": partial(shrink_frames, (64, 3, 1080, 1920), (224, 224)),
        "tenfold/grid_sample/registration": partial(grid_sample, "cuda", stacked(SCANS, 10), 0, False, False),
        "tenfold/grid_sample/registration/backward": partial(
            grid_sample, "cuda", stacked(SCANS, 10), 0, False, True
        ),
        "tenfold/zoom/cubic": partial(zoom_ct, 3, 10),
        "tenfold/shrink/4k": partial(shrink_frames, (160, 3, 2160, 3840), (540, 960)),
    }

// Lengths count voxels, from the centre of the cube. The source circles the z axis, and the detector is
// scaled so that it passes through that axis.

// A pixel's centre on a detector of `size`² pixels.
TX_FN float2 on_detector(int2 pixel, int size) {
    return (convert_float2(pixel) + 0.5f - 0.5f * size) * PITCH;
}

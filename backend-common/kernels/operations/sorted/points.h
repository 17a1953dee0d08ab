// The points of a chunk that each thread takes.
#define EACH (CHUNK / THREADS)

// Where the point of a flat index is. Past the last point, that is outside.
TX_FN int3 place_of(tx_array_float points, uint index) {
    const uint width = points.place->size[0] / 3, height = points.place->size[1];
    if (index < width) return make_int3(index, 0, 0);
    const uint row = index / width;
    return make_int3(index - row * width, row % height, row / height);
}

TX_FN float3 point_at(tx_array_float points, uint index) {
    const int3 first = place_of(points, index) * make_int3(3, 1, 1), next = make_int3(1, 0, 0);
    return make_float3(tx_get(points, first), tx_get(points, first + next), tx_get(points, first + 2 * next));
}

// The adjoint of a linear sample: each texel gains the value times the weight that a sample gives it.

typedef struct {
    TX_GLOBAL uchar* memory;
    const tx_state* state;
    int dimensions, channels;
} tx_splat_target;

TX_FN void tx_do_splat(bool inside, tx_splat_target t, float4 p, float4 value) {
    if (!inside) return;
    const tx_state* s = t.state;
    const float3 x = tx_xyz(p) * TX_FLOAT3(s->scale);
    TX_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
        if (corner >> t.dimensions) break;
        int texel[3] = {0, 0, 0};
        float weight = 1.0f;
        TX_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
            if (axis >= t.dimensions) break;
            const tx_position_float at = tx_position_of(tx_component(x, axis), false);
            const int side = corner >> axis & 1, i = at.texel + side, n = s->place.size[axis];
            const bool is_border = s->address[axis] == TX_BORDER && (uint)i >= (uint)n;
            weight *= is_border ? 0.0f : side ? at.fraction : 1.0f - at.fraction;
            texel[axis] = tx_address(i, n, s->address[axis], true);
        }
        if (weight == 0.0f) continue;
        TX_GLOBAL float* at =
            (TX_GLOBAL float*)(t.memory + tx_element(&s->place, TX_INT3(texel), 4 * t.channels));
        for (int channel = 0; channel < t.channels; ++channel)
            tx_add_at(at + channel, weight * tx_component(value, channel));
    }
}

TX_FN int3 tx_do_size(TX_ENV, tx_splat_target t, int level) { return TX_INT3(t.state->place.size); }

#define tx_splat(target, p, value) tx_do_splat(tx_inside, target, tx_pad(p, 0.0f), tx_pad(value, 0.0f))

// The taps of one output texel along one axis: 2i + k for k from `low` to `high`.
typedef struct {
    int low, high;
    float shift, scale;
} gaussian_taps;

// The Gaussian at tap `k`, before the weights are normalised.
TX_FN float height(gaussian_taps b, float exponent, int k) {
    const float d = ((float)k - 0.5f) - b.shift;
    return tx_exp2(exponent * (d * d));
}

TX_FN gaussian_taps gaussian_taps_at(int i, int n, bool shrinks, float reach, float exponent) {
    gaussian_taps b = {0, 0, 0.0f, 0.0f};
    if (!shrinks || n == 1) return b;
    b.shift = n % 2 == 0 ? 0.0f : tx_divide((float)(2 * i + 1), (float)(n - 1));
    b.low = -(int)reach - 1;
    b.high = (int)reach + 2;
    while (fabs(((float)b.low - 0.5f) - b.shift) > reach) ++b.low;
    while (fabs(((float)b.high - 0.5f) - b.shift) > reach) --b.high;
    float total = 0.0f;
    for (int k = b.low; k <= b.high; ++k) total += height(b, exponent, k);
    b.scale = tx_divide(1.0f, total);
    return b;
}

TX_FN float weight(gaussian_taps b, float exponent, int k) {
    return b.scale == 0.0f ? 1.0f : height(b, exponent, k) * b.scale;
}

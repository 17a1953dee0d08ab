TX_FN float gained(float x) { return GAIN * x; }

TX_FN float brightest(tx_small_array_float3 lights) {
    float most = 0.0f;
    for (int i = 0; i < 3; ++i) most = fmax(most, tx_get(lights, i).z);
    return most;
}

TX_FN void reverse(TX_ENV, tx_array_Ray from, tx_array_mut_Ray to, int index) {
    Ray ray = tx_get(from, index);
    ray.origin += ray.direction;
    ray.direction = -ray.direction;
    ray.id += 100;
    tx_set(to, index, ray);
}

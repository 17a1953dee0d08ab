const tx_sampled2d image = tx_entry(images, tx_get(tiles, tx_id.x / 128 + 4 * (tx_id.y / 128)));
const float2 p = make_float2(tx_id.x / 512.0f, 1.0f - tx_id.y / 512.0f);
tx_store(picture, tx_id, trunc(255.0f * tx_sample_lod(image, p, 0.5f)));

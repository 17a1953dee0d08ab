const float2 p = make_float2(2.0f, 1.5f), dx = make_float2(2.0f, 0.0f), dy = make_float2(0.0f, 1.0f);
CHECK(equal(tx_sample(chain, p), make_float4(5.5f, 0.0f, 0.0f, 1.0f)));
CHECK(tx_sample_lod(chain, make_float2(2.0f), 1.5f).x == 150.0f);
CHECK(tx_lod(chain, p, dx, dy) == 1.0f && tx_sample_grad(chain, p, dx, dy).x == 100.0f);
CHECK(tx_sample(cubes, make_float4(0.1f, -2.0f, 0.3f, 1.0f)).x == 9.0f);

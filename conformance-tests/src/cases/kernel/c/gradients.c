const float3 p = make_float3(1.0f, 2.0f, 3.0f), none = make_float3(0.0f), dz = make_float3(0.0f, 0.0f, 4.0f);
CHECK(tx_sample_grad3(box, p, none, none, dz).x == 46.5f && tx_lod3(box, p, none, none, dz) == 2.0f);
CHECK(equal(tx_gradient(box, p), make_float3(1.0f, 4.0f, 16.0f)));
CHECK(equal(tx_gradient_lod(chain, make_float2(2.0f), 0.5f), make_float3(0.5f, 2.0f, 0.0f)));

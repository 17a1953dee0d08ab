CHECK(red(tx_env, ramp, 1.0f) == 15.0f && red(tx_env, ring, 17.0f) == -0.5f);
CHECK(width(tx_env, box) == 4);
CHECK(tx_derivative(ramp, 1.0f, 0).x == 10.0f && tx_derivative(ramp, 1.0f, -1).x == 0.0f);

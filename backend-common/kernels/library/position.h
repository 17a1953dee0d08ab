// Positions along one axis in the real type `$`, and what a sampler's rules do to them. It is the twin of
// core's `exact/position.rs`, which says more.
//
// A position counts from a filter's knots. With `on_edges`, which is for an odd count of taps, a fraction of
// 0 is a texel's lower edge; without, it is its centre.

typedef struct {
    int texel;
    $ fraction;
} tx_position_$;

// The position on each axis of a source.
typedef struct {
    tx_position_$ on[3];
} tx_positions_$;

TX_FN tx_position_$ tx_make_position(int texel, $ fraction) {
    const tx_position_$ position = {texel, fraction};
    return position;
}

// The fraction at a texel's centre.
TX_FN $ tx_centre_$(bool on_edges) { return on_edges ? 0.5f : 0.0f; }

// A distance from knot 0. NaN counts as the lower limit.
TX_FN tx_position_$ tx_split($ distance) {
    distance = fmin(fmax(distance, ($)-TX_COORDINATE_LIMIT), ($)TX_COORDINATE_LIMIT);
    const int texel = tx_floor_to_int(distance);
    return tx_make_position(texel, distance - ($)texel);
}

// A texel coordinate.
TX_FN tx_position_$ tx_position_of($ x, bool on_edges) { return tx_split(on_edges ? x : x - 0.5f); }

// So many texels further on, with no loss of the fraction however far out it is.
TX_FN tx_position_$ tx_moved(tx_position_$ position, $ texels) {
    const tx_position_$ step = tx_split(texels);
    const $ sum = position.fraction + step.fraction;
    const int carry = tx_floor_to_int(sum);
    return tx_make_position(tx_limited_sum(position.texel, step.texel + carry), sum - ($)carry);
}

// The same in fewer steps, from a texel's centre or edge that is not below knot 0.
TX_FN tx_position_$ tx_moved_from_grid(tx_position_$ position, $ texels) {
    const tx_position_$ step = tx_split(texels);
    const $ sum = position.fraction + step.fraction;
    const int texel =
        min(step.texel + (sum >= 1), (int)TX_COORDINATE_LIMIT - position.texel) + position.texel;
    return tx_make_position(texel, sum >= 1 ? sum - 1 : sum);
}

// A number with the sign of a position's distance past the place `offset` from knot `texel`.
TX_FN $ tx_past(tx_position_$ position, int texel, $ offset) {
    return (($)(clamp(position.texel, texel - 2, texel + 2) - texel) - offset) + position.fraction;
}

// The same for twice the distance past a mirror, which is at half of `mirror`.
TX_FN $ tx_twice_past(tx_i64 texel, $ fraction, tx_i64 mirror) {
    const tx_i64 whole = 2 * texel - mirror;
    return ($)(whole < -4 ? -4 : whole > 4 ? 4 : (int)whole) + (fraction + fraction);
}

// Folds a position into an axis of `n` texels, by mirrors at its outer centres or edges. It gives the slope.
TX_FN int tx_reflect(tx_position_$* position, bool at_centres, int n, bool on_edges) {
    const int low = (int)on_edges - (int)!at_centres;
    const uint period = 2 * (uint)max(n - (int)at_centres, 1);
    const $ fraction = position->fraction;
    tx_i64 texel = tx_phase(position->texel, period);
    if (tx_twice_past(texel, fraction, low + (tx_i64)period) > 0) texel -= period;
    const bool forward = tx_twice_past(texel, fraction, low) >= 0;
    *position = forward ? tx_make_position((int)texel, fraction)
                        : tx_moved(tx_make_position((int)(low - texel), ($)0), -fraction);
    return forward ? 1 : -1;
}

// Applies a rule for positions on an axis of `n` texels. It gives how fast the new position moves with the
// old one, which is 1, 0 or -1, or else TX_IS_BORDER.
TX_FN int tx_confine(tx_position_$* position, int outside, int address, int n, bool on_edges) {
    if (outside == TX_EXTEND) return 1;
    // A fraction that has rounded up to 1 is on the next knot for the rule, and so must be for the taps.
    if (position->fraction == 1) *position = tx_make_position(position->texel + 1, ($)0);
    const int last = n - 1;
    const $ centre = tx_centre_$(on_edges);
    if (outside == TX_FILL) {
        const int holder = position->texel + (position->fraction >= centre + 0.5f);
        return (uint)holder < (uint)n ? 1 : TX_IS_BORDER;
    }
    const int slope =
        outside == TX_REFLECT ? tx_reflect(position, address == TX_MIRROR_AT_CENTRE, n, on_edges) : 1;
    const $ past_first = tx_past(*position, 0, centre), past_last = tx_past(*position, last, centre);
    if (outside == TX_CLAMP || outside == TX_REFLECT) {
        if (past_first > 0 && past_last < 0) return slope;
        *position = tx_make_position(past_first <= 0 ? 0 : last, centre);
        return 0;
    }
    if (past_first >= 0 && past_last <= 0) return 1;
    if (outside == TX_FILL_BEYOND_CENTRES) return TX_IS_BORDER;
    if (last == 0) {
        *position = tx_make_position(0, centre);
        return 0;
    }
    // The first centre and the last are one place. From below, it is the last.
    position->texel = (int)tx_phase(position->texel, (uint)last);
    const $ past = tx_past(*position, 0, centre);
    if (past < 0 || (past_first < 0 && past == 0)) position->texel += last;
    return 1;
}

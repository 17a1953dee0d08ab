// These reach the first binding of a built-in kernel, which must be a source, without testing bounds.
#define SOURCE_LEVEL tx_level_0(tx_state_0, 0)

// The code of a texel that is inside. With nothing to test, a thread's loads are in flight together.
#define LOAD_INSIDE(p) tx_code_0(tx_env, tx_state_0, SOURCE_LEVEL, p)
// The same for two from an even x. It is one access if the launch has asked for wide loads.
#define LOAD_PAIR(p, codes) tx_load_pair_0(tx_env, tx_state_0, p, codes)

// What the address modes make of a tap at any position.
#define TEXEL_OF_TAP(p) tx_texel_0(tx_state_0, SOURCE_LEVEL, p)
#define IS_BORDER(p) tx_is_border_0(tx_state_0, SOURCE_LEVEL, p)

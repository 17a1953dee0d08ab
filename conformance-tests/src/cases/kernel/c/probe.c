// SOURCE is a sampled binding of any shape, or the entry that `probe.slot` names in a table.
const Probe probe = tx_get(probes, tx_id);
#define POINT tx_point(SOURCE, probe.at, probe.layer)

#if ASK == 0
const float4 result = tx_sample_lod(SOURCE, POINT, probe.lod);
#elif ASK == 1
const float4 result = tx_sample_grad(SOURCE, POINT, tx_step(SOURCE, probe.dx), tx_step(SOURCE, probe.dy));
#else
const float4 result = tx_derivative_lod(SOURCE, POINT, 0, probe.lod);
#endif
tx_store(results, tx_id, result);

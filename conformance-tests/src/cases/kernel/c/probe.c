// SOURCE is a sampled binding of any shape, or the entry that `probe.slot` names in a table.
const Probe probe = tx_get(probes, tx_id.x);
#define POINT tx_point(SOURCE, probe.at, probe.layer)

if (tx_id.y == 0) tx_store(results, tx_id, tx_sample_lod(SOURCE, POINT, probe.lod));
if (tx_id.y == 1)
    tx_store(results, tx_id,
             tx_sample_grad(SOURCE, POINT, tx_step(SOURCE, probe.dx), tx_step(SOURCE, probe.dy)));
if (tx_id.y == 2) tx_store(results, tx_id, tx_derivative_lod(SOURCE, POINT, 0, probe.lod));

// What all kernels of the backward pass share. `src/operations/backward/` declares all that they take.

// A texel, a part of its channels, and an entry of the batch.
typedef struct {
    int3 id;
    int part, batch;
} task;

// Along z, threads or groups count through the slices, then through the parts, and then through the batch.
TX_FN task task_of(Tasks tasks, int3 thread) {
    const uint z = thread.z, slab = DEEP ? z / tasks.slices : z, batch = PARTS ? slab / tasks.parts : slab;
    task own;
    own.id = make_int3(thread.x, thread.y, DEEP ? z - slab * tasks.slices : 0);
    own.part = PARTS ? slab - batch * tasks.parts : 0;
    own.batch = tasks.first_batch + batch;
    return own;
}

// Writes an element of a gradient, or adds to it. SUM is as wide as the value and the element.
TX_FN void put(tx_strided to, int3 p, int channel, SUM value) {
    tx_write(to, p, channel, ACCUMULATE ? TX_JOIN(tx_read_, SUM)(to, p, channel) + value : value);
}

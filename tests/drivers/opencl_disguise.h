// Makes the runtime under the layer pass for another machine's, and holds calls to that machine's limits.
//
// - A variable with a query's name, such as `CL_DEVICE_LOCAL_MEM_SIZE`, replaces its answer. "fails" makes it fail.
// - `DECOYS=N` lists so many devices before the real one. They answer as it does, or as `DECOY_0_CL_DEVICE_TYPE` and
//   the like say, and must never be opened.
// - With `KEEP_SOURCES`, programs are written to that folder, and neither built nor run.

enum { OUT_OF_RESOURCES = -5, INVALID_VALUE = -30, INVALID_IMAGE = -39, INVALID_GROUP = -54 };
enum { EXTENSIONS = 0x1030, KERNEL_LOCAL_BYTES = 0x11b2, MOST_DECOYS = 8 };

static const struct Query {
    unsigned code;
    const char* name;
    size_t bytes; // 0 for text.
    const char* answer;
} QUERIES[] = {
    {0x0902, "CL_PLATFORM_NAME"},
    // Every device passes for a GPU, so that transfers are pinned and staged as they are on one.
    {0x1000, "CL_DEVICE_TYPE", 8, "4"},
    {0x1002, "CL_DEVICE_MAX_COMPUTE_UNITS", 4},
    {0x1004, "CL_DEVICE_MAX_WORK_GROUP_SIZE", 8},
    {0x100f, "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", 4},
    {0x1016, "CL_DEVICE_IMAGE_SUPPORT", 4},
    {0x1017, "CL_DEVICE_MAX_PARAMETER_SIZE", 8},
    {0x101b, "CL_DEVICE_SINGLE_FP_CONFIG", 8},
    {0x101e, "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", 8},
    {0x101f, "CL_DEVICE_GLOBAL_MEM_SIZE", 8},
    {0x1023, "CL_DEVICE_LOCAL_MEM_SIZE", 8},
    {0x102b, "CL_DEVICE_NAME"},
    {0x102f, "CL_DEVICE_VERSION"},
    {EXTENSIONS, "CL_DEVICE_EXTENSIONS"},
    {0x1032, "CL_DEVICE_DOUBLE_FP_CONFIG", 8},
    {0x1035, "CL_DEVICE_HOST_UNIFIED_MEMORY", 4},
    {0x103d, "CL_DEVICE_OPENCL_C_VERSION"},
    {0x104a, "CL_DEVICE_IMAGE_PITCH_ALIGNMENT", 4},
    {0x11b0, "CL_KERNEL_WORK_GROUP_SIZE", 8},
    {0},
};

static Word real_device;

// Answers a query, whose arguments from `query` on are its code, the room for its value, the value and its size.
// `decoy` counts from 1, and is 0 for anything real.
static int answer(const char* function, Word* arguments, Word* query, Word decoy) {
    const struct Query* known = QUERIES;
    while (known->code && known->code != (unsigned)query[0]) known++;
    char name[80];
    snprintf(name, sizeof name, "DECOY_%d_%s", (int)decoy - 1, known->name ?: "");
    const char* text = known->code ? getenv(name) ?: getenv(known->name) ?: known->answer : 0;
    void* value = (void*)query[2];
    size_t* written = (size_t*)query[3];
    if (!text) {
        static const char imports[] = " cl_khr_external_memory_opaque_fd cl_khr_external_semaphore_opaque_fd";
        int status = call_runtime(function, arguments);
        if (!status && known->code == EXTENSIONS && value) strcat(value, imports);
        if (!status && known->code == EXTENSIONS && written) *written += strlen(imports);
        return status;
    }
    if (!strcmp(text, "fails")) return INVALID_VALUE;
    const long number = atol(text);
    const size_t bytes = known->bytes ?: strlen(text) + 1;
    if (value) memcpy(value, known->bytes ? (void*)&number : text, bytes);
    if (written) *written = bytes;
    return 0;
}

static int list_devices(Word platform, Word kind, unsigned room, Word* devices, unsigned* count) {
    const unsigned decoys = setting("DECOYS", 0);
    int status = call_runtime("clGetDeviceIDs", (Word[14]){platform, kind, 1, (Word)&real_device});
    for (unsigned i = 0; devices && i < room; i++) devices[i] = i < decoys ? i + 1 : real_device;
    if (count) *count = decoys + 1;
    return status;
}

// Of the arguments that this thread has set for its next launch, with the most padding that each can have.
static _Thread_local long parameter_bytes;

static void count_argument(unsigned index, size_t bytes) {
    parameter_bytes = (index ? parameter_bytes : 0) + (bytes + 7) / 8 * 8;
}

static int check_launch(Word kernel, const size_t* group) {
    if (parameter_bytes > setting("CL_DEVICE_MAX_PARAMETER_SIZE", parameter_bytes)) return OUT_OF_RESOURCES;
    const long threads = group[0] * group[1] * group[2];
    if (threads > setting("CL_DEVICE_MAX_WORK_GROUP_SIZE", threads)) return INVALID_GROUP;
    if (threads > setting("CL_KERNEL_WORK_GROUP_SIZE", threads)) return INVALID_GROUP;
    if (!getenv("CL_DEVICE_LOCAL_MEM_SIZE") || getenv("KEEP_SOURCES")) return 0;
    long bytes = 0;
    call_runtime("clGetKernelWorkGroupInfo", (Word[14]){kernel, 0, KERNEL_LOCAL_BYTES, 8, (Word)&bytes});
    return bytes > setting("CL_DEVICE_LOCAL_MEM_SIZE", 0) ? OUT_OF_RESOURCES : 0;
}

// Checks the pitch of an image on a buffer. The runtime tells the size of its texels.
static Word check_image(Word image, const Word* description, int* status) {
    enum { ROW_PITCH = 5, BUFFER = 8, TEXEL_BYTES = 0x1111 };
    size_t texel = 0;
    if (!image || !description[BUFFER]) return image;
    call_runtime("clGetImageInfo", (Word[14]){image, TEXEL_BYTES, sizeof texel, (Word)&texel});
    if (description[ROW_PITCH] % (texel * setting("CL_DEVICE_IMAGE_PITCH_ALIGNMENT", 1)))
        return *status = INVALID_IMAGE, 0;
    return __atomic_add_fetch(&ledger.in_place, 1, __ATOMIC_RELAXED), image;
}

static int keep_program(Word program, const char* options) {
    enum { SOURCE = 0x1164 };
    size_t bytes;
    call_runtime("clGetProgramInfo", (Word[14]){program, SOURCE, 0, 0, (Word)&bytes});
    char* source = calloc(bytes + 1, 1);
    call_runtime("clGetProgramInfo", (Word[14]){program, SOURCE, bytes, (Word)source});
    keep_source(options, source);
    return free(source), 0;
}

// Calls the runtime, in disguise.
static Word forward(const char* name, Word* a) {
#define IS(function) !strcmp(name, #function)
    if (IS(clGetPlatformInfo)) return answer(name, a, a + 1, 0);
    if (IS(clGetKernelWorkGroupInfo)) return answer(name, a, a + 2, 0);
    if (IS(clGetDeviceIDs) && getenv("DECOYS")) return list_devices(a[0], a[1], a[2], (Word*)a[3], (void*)a[4]);
    if (IS(clGetDeviceInfo)) {
        const Word decoy = a[0] <= MOST_DECOYS ? a[0] : 0;
        if (decoy) a[0] = real_device;
        return answer(name, a, a + 1, decoy);
    }
    if (IS(clCreateContext)) require(*(Word*)a[2] > MOST_DECOYS, "opened a decoy");
    if (IS(clCreateImage)) return check_image(call_runtime(name, a), (Word*)a[3], (int*)a[5]);
    if (IS(clSetKernelArg)) count_argument(a[1], a[2]);
    if (IS(clEnqueueNDRangeKernel))
        for (int status = check_launch(a[1], (size_t*)a[5]); status;) return status;
    if (getenv("KEEP_SOURCES")) {
        if (IS(clBuildProgram)) return keep_program(a[0], (char*)a[3]);
        if (IS(clCreateKernel)) return (Word)malloc(1);
        if (IS(clReleaseKernel)) return free((void*)a[0]), 0;
        if (IS(clSetKernelArg)) return 0;
        if (IS(clEnqueueNDRangeKernel))
            return call_runtime("clEnqueueMarkerWithWaitList", (Word[14]){a[0], 0, 0, a[8]});
    }
    return call_runtime(name, a);
}

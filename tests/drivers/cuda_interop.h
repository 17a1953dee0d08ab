// The part of the stand-in for CUDA that only interop calls. There is no OpenGL or Vulkan behind it: what is
// mapped or imported is new memory, and semaphores order nothing.

DOES(cuArray3DGetDescriptor_v2, (ArrayDescriptor * desc, Id array),
     *desc = *(ArrayDescriptor*)find(array, "array")->details)

// Texture references. A function and a reference have their module's number, and keep no state.

DOES(cuFuncGetModule, (Id * module, Id function), *module = find(function, "module")->id)
DOES(cuModuleGetTexRef, (Id * reference, Id module), *reference = find(module, "module")->id)

#define ON_REFERENCE(name, parameters, work) DOES(name, parameters, (find(id, "module"), work))
ON_REFERENCE(cuTexRefSetArray, (Id id, Id array), find(array, "array"))
ON_REFERENCE(cuTexRefSetMipmappedArray, (Id id, Id chain), find(chain, "chain"))
ON_REFERENCE(cuTexRefSetAddress_v2, (size_t * offset, Id id, Id address), *offset = address % 512)
ON_REFERENCE(cuTexRefSetAddress2D_v3, (Id id, void* desc, Id address),
             require(around(address) && address % 512 == 0, "was given a bad pointer"))
ON_REFERENCE(cuTexRefGetFormat, (int* format, int* channels, Id id), *format = *channels = 1)
ON_REFERENCE(cuTexRefGetMipmapLevelClamp, (float* least, float* most, Id id), *least = *most = 0)

#define SETS(what) ON_REFERENCE(cuTexRefSet##what, (Id id), 0)
#define GETS(what, type) ON_REFERENCE(cuTexRefGet##what, (type * value, Id id), *value = 0)
#define HAS(what, type) SETS(what) GETS(what, type)
SETS(Format)
SETS(MipmapLevelClamp)
HAS(Flags, int)
HAS(AddressMode, int)
HAS(FilterMode, int)
HAS(MipmapFilterMode, int)
HAS(MipmapLevelBias, float)
HAS(BorderColor, float)
GETS(Array, Id)
GETS(MipmappedArray, Id)
GETS(Address_v2, Id)

// OpenGL. Every texture is 8 × 4 RGBA8 with two levels. A registration's first detail is its chain, if
// mapped.

DOES(cuGraphicsGLRegisterImage, (Id * resource), add(*resource = ++counter, "registration"))

int cuGraphicsMapResources(unsigned count, Id* resource, Id stream) {
    enum { ALREADY_MAPPED = 208, BYTES = 1, SURFACE = 2 };
    IN_CONTEXT;
    Id* chain = find(*resource, "registration")->details;
    return *chain ? ALREADY_MAPPED : add_chain(chain, &(ArrayDescriptor){{8, 4}, BYTES, 4, SURFACE}, 2);
}

int cuGraphicsResourceGetMappedMipmappedArray(Id* chain, Id resource) {
    IN_CONTEXT;
    *chain = find(resource, "registration")->details[0];
    return require(*chain, "was given a resource that is not mapped"), 0;
}

// The arrays go at once, so that any later use of them shows. Objects on them may be destroyed later.
static void unmap(Handle* registration) {
    for (Id id = registration->details[0], last = id + 2; id <= last; id++) release(lookup(id));
    registration->details[0] = 0;
}

int cuGraphicsUnmapResources(unsigned count, Id* resource, Id stream) {
    IN_CONTEXT;
    Handle* registration = find(*resource, "registration");
    require(follows(stream, counter, find(registration->details[0], "chain")),
            "overtakes work on the texture");
    return unmap(registration), 0;
}

int cuGraphicsUnregisterResource(Id id) {
    LOCKED;
    Handle* registration = find(id, "registration");
    require(!registration->details[0] || is_lost(), "was given a resource that is mapped");
    if (registration->details[0]) unmap(registration);
    return destroy(id, "registration");
}

// Vulkan

typedef struct {
    unsigned kind, padding;
    int descriptor;
} Exported;

// As NVIDIA's driver 580 does, a failed import closes the descriptor of memory, and leaves a semaphore's
// open.
static int import(Id* id, const Exported* exported, const char* kind) {
    int status = fault();
    if (!status || !strcmp(kind, "import"))
        require(!close(exported->descriptor), "was given a descriptor that is not open");
    require(status || current == PRIMARY, "was called outside its context");
    return status ?: (add(*id = ++counter, kind), 0);
}

int cuImportExternalMemory(Id* memory, const Exported* exported) {
    LOCKED;
    return import(memory, exported, "import");
}

int cuImportExternalSemaphore(Id* semaphore, const Exported* exported) {
    LOCKED;
    return import(semaphore, exported, "semaphore");
}

int cuExternalMemoryGetMappedBuffer(Id* address, Id memory, const size_t* offset_and_size) {
    IN_CONTEXT;
    return allocate(address, offset_and_size[1], "memory")
               ?: (lookup(*address)->parent = find(memory, "import")->id, 0);
}

typedef struct {
    uint64_t offset;
    ArrayDescriptor array;
    unsigned levels;
} ChainDesc;

int cuExternalMemoryGetMappedMipmappedArray(Id* chain, Id memory, const ChainDesc* desc) {
    IN_CONTEXT;
    return add_chain(chain, &desc->array, desc->levels)
               ?: (lookup(*chain)->parent = find(memory, "import")->id, 0);
}

#define USES_SEMAPHORE(name) \
    DOES(name, (Id * id, void* values, unsigned count, Id stream), use(find(*id, "semaphore"), stream))
USES_SEMAPHORE(cuWaitExternalSemaphoresAsync)
USES_SEMAPHORE(cuSignalExternalSemaphoresAsync)
DESTROYS(cuDestroyExternalMemory, "import")
DESTROYS(cuDestroyExternalSemaphore, "semaphore")

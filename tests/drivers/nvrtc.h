// A stand-in for NVRTC, whose code is a line that says what it was made for and by which version.

typedef struct {
    const char* file;
    int major, minor;
    int architectures[8];
} Release;

// A copy of this library under one of NVRTC's names passes for that release.
static const Release RELEASES[] = {
    {"libnvrtc.so.13", 13, 0, {75, 80, 86, 89, 90, 120}},
    {"libnvrtc.so.12", 12, 4, {52, 61, 75, 80, 86, 89, 90}},
    {"libnvrtc.so.11.2", 11, 8, {35, 52, 61, 75, 80, 86, 89, 90}},
    {"", 11, 2, {52, 61, 75, 80, 86, 89, 120}},
};

static const Release* own_release(void) {
    Dl_info library;
    dladdr(RELEASES, &library);
    const Release* own = RELEASES;
    while (!strstr(library.dli_fname, own->file)) own++;
    return own;
}

// Whether the driver takes this code. That of a real NVRTC always passes.
static int loads(const char* code) {
    int version, architecture;
    if (sscanf(code, "%d --gpu-architecture=sm_%d", &version, &architecture) == 2)
        return architecture == GPU && version / 1000 <= VERSION / 1000;
    if (sscanf(code, "%d --gpu-architecture=compute_%d", &version, &architecture) == 2)
        return architecture <= GPU && version <= VERSION;
    return 1;
}

int nvrtcVersion(int* major, int* minor) { return *major = own_release()->major, *minor = own_release()->minor, 0; }

int nvrtcGetNumSupportedArchs(int* count) {
    for (*count = 0; *count < 8 && own_release()->architectures[*count];) ++*count;
    return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
    int count;
    nvrtcGetNumSupportedArchs(&count);
    return memcpy(architectures, own_release()->architectures, count * sizeof(int)), 0;
}

int nvrtcCreateProgram(Id* program, const char* source) {
    LOCKED;
    return add(*program = ++counter, "program")->data = strdup(source), 0;
}

// The last option is the architecture. The program's data turns from its source into its code, or its log.
int nvrtcCompileProgram(Id id, int count, const char** options) {
    enum { NO_BUILTINS = 7 };
    LOCKED;
    Handle* program = find(id, "program");
    char line[1024] = "";
    for (int i = 0; i < count; i++) strcat(strcat(line, options[i]), " ");
    keep_source(line, program->data);
    free(program->data);
    const Release* own = own_release();
    // As in the real wheel of 13.0, nothing tells the system where this lies.
    if (own->major == 13 && !dlopen("libnvrtc-builtins.so.13.0", RTLD_NOW | RTLD_NOLOAD))
        return program->data = strdup("failed to open libnvrtc-builtins.so.13.0"), NO_BUILTINS;
    return asprintf(&program->data, "%d %s", 1000 * own->major + 10 * own->minor, options[count - 1]) < 0;
}

int nvrtcDestroyProgram(Id* program) {
    LOCKED;
    return release(find(*program, "program")), 0;
}

#define GIVES_ITS_DATA(size, get)                                      \
    int size(Id program, size_t* bytes) {                              \
        LOCKED;                                                        \
        return *bytes = strlen(find(program, "program")->data) + 1, 0; \
    }                                                                  \
    int get(Id program, char* bytes) {                                 \
        LOCKED;                                                        \
        return strcpy(bytes, find(program, "program")->data), 0;       \
    }
GIVES_ITS_DATA(nvrtcGetProgramLogSize, nvrtcGetProgramLog)
GIVES_ITS_DATA(nvrtcGetCUBINSize, nvrtcGetCUBIN)
GIVES_ITS_DATA(nvrtcGetPTXSize, nvrtcGetPTX)

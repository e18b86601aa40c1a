/* A stand-in for NVIDIA's libEGL and libcuda, on a machine with four GPUs that are known by the letters a to d.
 *
 * EGL lists them as c, a, d, b, and then Mesa's device for the CPU. CUDA sees those whose letters are in
 * CUDA_VISIBLE_DEVICES. Mesa does the drawing for all, and each opening of a device is written to opened.log.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char devices[] = "cadb-";

static void *real(const char *name) {
    void *(*address_of)(const char *) = dlsym(dlopen("libEGL.so.1", RTLD_LAZY), "eglGetProcAddress");
    return address_of(name);
}

static const char *variable(const char *name, const char *otherwise) { return getenv(name) ?: otherwise; }
static const char *visible(void) { return variable("CUDA_VISIBLE_DEVICES", "abcd"); }

static unsigned query_devices(int room, void **found, int *count) {
    *count = strlen(devices);
    for (int index = 0; index < room; index++) found[index] = &devices[index];
    return 1;
}

static const char *query_string(char *device, int name) {
    if (*device == '-') return "EGL_MESA_device_software";
    return getenv("OLD_DRIVER") ? "EGL_NV_device_cuda" : "EGL_NV_device_cuda EGL_EXT_device_persistent_id";
}

static unsigned query_binary(char *device, int name, int room, char *value, int *size) {
    memset(value, *device, *size = room);
    return name == 0x335C;
}

static unsigned query_attribute(char *device, int name, ssize_t *value) {
    const char *place = strchr(visible(), *device);
    if (place) *value = place - visible();
    return place && name == 0x323A;
}

static void *open_device(unsigned platform, char *device, int *attributes) {
    if (strchr(variable("BROKEN_GPUS", ""), *device)) return NULL;
    FILE *log = fopen("opened.log", "a");
    fprintf(log, "%d %c %s\n", getpid(), *device, variable("LP_NUM_THREADS", "unset"));
    fclose(log);
    void *mesa[64];
    int count;
    ((unsigned (*)(int, void **, int *))real("eglQueryDevicesEXT"))(64, mesa, &count);
    return ((void *(*)(unsigned, void *, int *))real("eglGetPlatformDisplayEXT"))(platform, mesa[count - 1], attributes);
}

void *eglGetProcAddress(const char *name) {
    if (!strcmp(name, "eglQueryDevicesEXT")) return query_devices;
    if (!strcmp(name, "eglQueryDeviceStringEXT")) return query_string;
    if (!strcmp(name, "eglQueryDeviceBinaryEXT")) return query_binary;
    if (!strcmp(name, "eglQueryDeviceAttribEXT")) return query_attribute;
    if (!strcmp(name, "eglGetPlatformDisplayEXT")) return open_device;
    return real(name);
}

int cuInit(unsigned flags) { return *visible() ? 0 : 100; }
int cuDeviceGetCount(int *count) { *count = strlen(visible()); return 0; }
int cuDeviceGet(int *device, int index) { *device = visible()[index]; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, device, 16); return 0; }

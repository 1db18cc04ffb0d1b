/* plugin_host LIBRARY ARGUMENT [deep]: runs the main() of a library, loaded as Python loads one. */
#include <dlfcn.h>

#include "check.h"

int main(int argc, char **argv) {
    int flags = RTLD_NOW | RTLD_LOCAL;
    if (argc > 3) {
        int (*init)(unsigned) = dlsym(dlopen("libcuda.so.1", flags), "cuInit");
        OK(init(0));
        flags |= RTLD_DEEPBIND;
    }
    int (*run)(int, char **) = dlsym(dlopen(argv[1], flags), "main");
    return run(2, argv + 1);
}

#include <fovea/tools/cli/main.h>

int main(int argc, char** argv) { return fovea::main(argc, argv, FOVEA_COMMAND); }

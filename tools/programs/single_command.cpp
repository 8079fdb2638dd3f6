#include <fovea/tools/cli/main.h>
#include <fovea/tools/launch/process.h>

int main(int argc, char** argv) { fovea::cli::exit_quickly(fovea::main(argc, argv, FOVEA_COMMAND)); }

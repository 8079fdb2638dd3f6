# The compilers of environments/wheel.yml, whose folder is in FOVEA_WHEEL_TOOLCHAIN.
set(toolchain $ENV{FOVEA_WHEEL_TOOLCHAIN})
set(CMAKE_C_COMPILER ${toolchain}/bin/clang)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/clang++)
set(CMAKE_CUDA_COMPILER ${toolchain}/bin/nvcc)
set(CMAKE_CUDA_HOST_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
list(APPEND CMAKE_PREFIX_PATH ${toolchain})
# Nothing of the machine's own may end up in the wheel. CMake also looks for packages beside each folder of PATH, and so in
# an active conda environment.
string(REPLACE ":" ";" foreign_prefixes "$ENV{PATH}")
list(TRANSFORM foreign_prefixes REPLACE "/s?bin/?$" "")
list(REMOVE_ITEM foreign_prefixes ${toolchain} "")
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local /opt ${foreign_prefixes})

# conda-forge's own settings for Clang would write the toolchain's folder into each file's search path.
set(flags "--no-default-config --sysroot=${toolchain}/x86_64-conda-linux-gnu/sysroot -ffunction-sections -fdata-sections")
set(CMAKE_C_FLAGS_INIT ${flags})
set(CMAKE_CXX_FLAGS_INIT ${flags})
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,--gc-sections")
endforeach()

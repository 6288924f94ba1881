# Clang builds with the sanitizers in half of GCC's time.
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang REQUIRED)

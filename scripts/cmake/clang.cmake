# Clang builds with the sanitizers in half of GCC's time.
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang REQUIRED)
# It warns of libstdc++ 12's own std::stable_sort. The builds with GCC find our uses of deprecated code.
set(CMAKE_CXX_FLAGS_INIT -Wno-deprecated-declarations)

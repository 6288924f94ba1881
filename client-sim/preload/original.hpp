#pragma once

// Arm NN calls these functions through their dynamic symbols, so a definition in a preloaded library takes their place.
// Arm NN's objects are passed as void*.

#include <string>

#include "client-sim/preload/symbols.hpp"

/// Declares `original_NAME(...)`, which calls Arm NN's function.
#define GATORD_ORIGINAL(symbol, Result, name, ...)                                                 \
  template <class... Arguments>                                                                    \
  Result original_##name(Arguments&&... arguments) {                                               \
    static const auto function = reinterpret_cast<Result (*)(__VA_ARGS__)>(find_original(symbol)); \
    return function(arguments...);                                                                 \
  }

/// The same, and then opens the definition of the function that takes its place.
#define GATORD_HOOK(symbol, Result, name, ...)                             \
  GATORD_ORIGINAL(symbol, Result, name, __VA_ARGS__)                       \
  [[gnu::visibility("default")]] Result name(__VA_ARGS__) __asm__(symbol); \
  Result name(__VA_ARGS__)

namespace gatord::preload {

/// The definition that the process would use without this library. Ends the process if there is none.
void* find_original(const char* symbol);

/// The file name of the Arm NN release that this library was built for.
std::string own_armnn_library();

/// Whether the process has loaded that release. Its classes have another layout in any other.
bool has_own_armnn();

/// The path of the library that defines the symbol.
std::string library_of(const char* symbol);

}  // namespace gatord::preload

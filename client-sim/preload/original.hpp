#pragma once

// The application reaches Arm NN through dynamic symbols, so a definition in a preloaded library takes their place.
// Arm NN's objects are passed as void*.

#include <memory>

/// Opens the definition of a function that takes the place of Arm NN's.
#define GATORD_EXPORT(symbol, Result, name, ...)                           \
  [[gnu::visibility("default")]] Result name(__VA_ARGS__) __asm__(symbol); \
  Result name(__VA_ARGS__)

namespace gatord::preload {

/// As IRuntimePtr and IOptimizedNetworkPtr are.
using Owner = std::unique_ptr<void, void (*)(void*)>;

/// The definition that the code at `caller` would use without this library. Ends the process if there is none.
void* find_original(const char* symbol, const void* caller);

template <class Function>
Function* original(const char* symbol, const void* caller) {
  return reinterpret_cast<Function*>(find_original(symbol, caller));
}

/// Null if the address lies in no library.
const char* library_of(const void* address);

}  // namespace gatord::preload

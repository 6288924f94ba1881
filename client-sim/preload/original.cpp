#include "client-sim/preload/original.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "client-sim/preload/log.hpp"

namespace gatord::preload {
namespace {

std::string path_of(const void* address) {
  Dl_info info{};
  return ::dladdr(address, &info) != 0 ? info.dli_fname : "";
}

std::vector<std::string> libraries_after_this_one() {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  paths.erase(paths.begin(), std::ranges::find(paths, path_of(reinterpret_cast<void*>(&path_of))) + 1);
  return paths;
}

/// The library is never closed, since its addresses are kept.
void* find_in_library(const std::string& library, const char* symbol) {
  void* handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? ::dlsym(handle, symbol) : nullptr;
}

// RTLD_NEXT would not do: Python loads Arm NN with RTLD_LOCAL.
auto find_all() {
  std::vector<std::string> libraries = libraries_after_this_one();
  libraries.insert(libraries.begin(), own_armnn_library());
  std::array<void*, all_symbols.size()> addresses{};
  for (std::size_t i = 0; i < all_symbols.size(); ++i) {
    for (auto library = libraries.begin(); library != libraries.end() && addresses[i] == nullptr; ++library)
      addresses[i] = find_in_library(*library, all_symbols[i]);
  }
  return addresses;
}

}  // namespace

void* find_original(const char* symbol) {
  // All at once, on the thread that creates the runtime. It may hold the loader's lock, which would block the others.
  static const auto addresses = find_all();
  const auto position = std::ranges::find(all_symbols, std::string_view(symbol)) - all_symbols.begin();
  if (void* address = addresses.at(static_cast<std::size_t>(position))) return address;
  log_fault(std::string("no library defines ") + symbol);
  std::abort();
}

std::string own_armnn_library() { return "libarmnn.so." + std::to_string(ARMNN_MAJOR_VERSION); }

bool has_own_armnn() { return ::dlopen(own_armnn_library().c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

std::string library_of(const char* symbol) { return path_of(find_original(symbol)); }

}  // namespace gatord::preload

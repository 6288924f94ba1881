#include "client-sim/preload/original.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "client-sim/preload/log.hpp"

namespace gatord::preload {
namespace {

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// In the library, or in those that it needs.
void* find_from(const char* library, const char* symbol) {
  void* handle = library != nullptr ? ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* address = ::dlsym(handle, symbol);
  ::dlclose(handle);
  return library_of(address) == library_of(reinterpret_cast<void*>(&find_from)) ? nullptr : address;
}

}  // namespace

const char* library_of(const void* address) {
  Dl_info info{};
  return ::dladdr(address, &info) != 0 ? info.dli_fname : nullptr;
}

void* find_original(const char* symbol, const void* caller) {
  if (void* global = ::dlsym(RTLD_NEXT, symbol)) return global;
  // Python loads Arm NN with RTLD_LOCAL.
  if (void* local = find_from(library_of(caller), symbol)) return local;
  // After a tail call, the return address is not the caller's.
  for (const std::string& library : loaded_libraries()) {
    if (void* any = find_from(library.c_str(), symbol)) return any;
  }
  log_fault(std::string("no library defines ") + symbol);
  std::abort();
}

}  // namespace gatord::preload

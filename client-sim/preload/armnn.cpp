#include "client-sim/preload/armnn.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/error.hpp"

namespace gatord::preload {

Armnn::Armnn(const void* create_raw) {
  constexpr int abi_of_20_08 = 22;
  for (const int abi : {abi_of_20_08, 33, 34, 35, 36}) {
    void* handle = ::dlopen(("libarmnn.so." + std::to_string(abi)).c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr || ::dlsym(handle, create_raw_symbol) != create_raw) continue;
    handle_ = handle;
    layout_ = abi == abi_of_20_08 ? Layout::of_20_08 : Layout::since_23_08;
    return;
  }
  throw support::Error("it is not libarmnn.so.22 (20.08), nor one of .33 to .36 (23.08 and later)");
}

void* Armnn::function(const std::string& symbol) const {
  void* address = ::dlsym(handle_, symbol.c_str());
  if (address == nullptr) throw support::Error("it does not export " + symbol);
  return address;
}

std::string Armnn::profiling_type(std::string_view name) const {
  std::string type = layout_ == Layout::of_20_08 ? "5armnn9profiling" : "3arm4pipe";
  return type.append(std::to_string(name.size())).append(name);
}

void** Armnn::find(const Method& method) const {
  constexpr std::size_t before_slots = 2;  // The offset to the top, and the type.
  const std::string table_symbol = "_ZTVN" + method.type + 'E';
  void* table = function(table_symbol);
  Dl_info info{};
  void* description = nullptr;
  const bool has_slot = ::dladdr1(table, &info, &description, RTLD_DL_SYMENT) != 0 && description != nullptr &&
                        static_cast<ElfW(Sym)*>(description)->st_size > (before_slots + method.slot) * sizeof(void*);
  if (!has_slot) throw support::Error("its " + table_symbol + " is too short");

  void** entry = static_cast<void**>(table) + before_slots + method.slot;
  if (method.signature.empty()) return entry;
  const std::string symbol = (method.is_const ? "_ZNK" : "_ZN") + method.type + std::string(method.signature);
  if (*entry != function(symbol)) throw support::Error("its " + symbol + " has another place in the vtable");
  return entry;
}

// The pages stay writable, since the loader may have left them so for other data.
void Armnn::install() {
  const auto page_size = static_cast<std::uintptr_t>(::getpagesize());
  for (const auto& [entry, replacement] : replacements_) {
    char* page = reinterpret_cast<char*>(entry) - reinterpret_cast<std::uintptr_t>(entry) % page_size;
    if (::mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) support::fail_in_system("its vtables are locked");
  }
  for (const auto& [entry, replacement] : replacements_) *entry = replacement;
}

}  // namespace gatord::preload

#pragma once

// The Arm NN that the process has loaded.
//
// Calls inside it cannot be interposed if it was linked with -Bsymbolic-functions, or if the compiler inlined them.
// But its profiling code works through interfaces, so every build calls through their vtables. Before an entry is
// replaced, it is compared with the exported function that it is taken for.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gatord::preload {

inline constexpr const char* create_raw_symbol = "_ZN5armnn8IRuntime9CreateRawERKNS0_15CreationOptionsE";

/// Every function here throws with what it did not find.
class Armnn {
 public:
  enum class Layout : std::uint8_t { of_20_08, since_23_08 };

  /// The library that has this IRuntime::CreateRaw. It stays loaded from now on.
  explicit Armnn(const void* create_raw);

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] void* function(const std::string& symbol) const;

  /// A virtual function, as the linker names it.
  struct Method {
    std::string type;  ///< With its namespaces, and the length of each part.
    std::size_t slot;
    std::string_view signature;  ///< Empty for a function that a build need not export.
    bool is_const = false;
  };
  /// For a class of the profiling code, which has moved to another namespace.
  [[nodiscard]] std::string profiling_type(std::string_view name) const;

  /// Gives the entry.
  [[nodiscard]] void** find(const Method& method) const;
  void require(const Method& method) const { static_cast<void>(find(method)); }

  /// Sets `original`. The replacement waits for `install`, so that a failed check leaves Arm NN as it was.
  template <class Function>
  void replace(const Method& method, Function* replacement, Function*& original) {
    void** entry = find(method);
    original = reinterpret_cast<Function*>(*entry);
    replacements_.emplace_back(entry, reinterpret_cast<void*>(replacement));
  }
  void install();

 private:
  void* handle_ = nullptr;
  Layout layout_{};
  std::vector<std::pair<void**, void*>> replacements_;
};

// Each of these is defined beside its hooks.
void replace_buffer_methods(Armnn& armnn);
void replace_capture_methods(Armnn& armnn);
void replace_clock_methods(Armnn& armnn);
void replace_connection_methods(Armnn& armnn);
void replace_loading_methods(Armnn& armnn);
void replace_timeline_methods(Armnn& armnn);

}  // namespace gatord::preload

#include "client-sim/preload/options.hpp"

#include <functional>
#include <map>
#include <utility>

#include "protocol/preload/contract.hpp"
#include "support/error.hpp"

namespace gatord::preload {
namespace {

struct OptionsOf2008 {
  std::shared_ptr<void> tuned_parameters;
  bool gpu_profiling;
  std::string backends_path;
  ProfilingOptions profiling;
};

struct OptionsSince2308 {
  std::shared_ptr<void> tuned_parameters;
  bool gpu_profiling;
  std::string backends_path;
  bool protected_mode;
  std::map<int, int> allocators;
  std::map<int, int> strategies;
  ProfilingOptions profiling;
};

/// A short string points into itself, which other bytes hardly do. That is checked before the pointer is followed.
bool is_short_string(const std::string& string, std::string_view text) {
  const std::less<const void*> is_before;
  return is_before(&string, string.data()) && is_before(string.data(), &string + 1) && string == text;
}

bool is_flag(const bool& flag) { return *reinterpret_cast<const unsigned char*>(&flag) <= 1; }

}  // namespace

ProfilingOptions& profiling_options_of(void* creation_options, Armnn::Layout layout) {
  ProfilingOptions& options = layout == Armnn::Layout::of_20_08
                                  ? static_cast<OptionsOf2008*>(creation_options)->profiling
                                  : static_cast<OptionsSince2308*>(creation_options)->profiling;
  if (!is_short_string(options.file_format, "binary") || !is_flag(options.profiling) || !is_flag(options.timeline) ||
      !is_flag(options.file_only))
    throw support::Error("its CreationOptions have another layout, or an m_FileFormat other than \"binary\"");
  return options;
}

ProfilingSwitch::ProfilingSwitch(ProfilingOptions& options)
    : options_(options),
      had_profiling_(std::exchange(options.profiling, true)),
      had_timeline_(std::exchange(options.timeline, true)),
      was_file_only_(std::exchange(options.file_only, false)) {}

ProfilingSwitch::~ProfilingSwitch() {
  options_.profiling = had_profiling_;
  options_.timeline = had_timeline_;
  options_.file_only = was_file_only_;
}

std::string ProfilingSwitch::changes() const {
  std::string names;
  if (!had_profiling_) names.append(profiling_option).append(" ");
  if (!had_timeline_) names.append(timeline_option).append(" ");
  if (was_file_only_) names.append(file_only_option).append(" ");
  return names;
}

}  // namespace gatord::preload

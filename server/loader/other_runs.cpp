#include "server/loader/other_runs.hpp"

#include <algorithm>

#include "server/ingest/profiler/reader.hpp"
#include "support/files/capture_folder.hpp"
#include "support/files/file_kind.hpp"
#include "support/text/text.hpp"

namespace gatord::loader {
namespace {

ingest::ProfileTraces traces_in(const std::string& path) {
  support::InputFile file(path);
  return ingest::find_profile_traces(file);
}

bool may_be_broken_profile(const std::filesystem::path& path) {
  support::InputFile file(path);
  const std::string_view start = protocol::as_text(file.peek(support::file_kind_bytes));
  const support::FileKind kind = support::kind_of_file(start);
  if (kind == support::FileKind::empty || kind == support::FileKind::utf16) return true;
  return support::lower(path.extension().native()) == ".json" &&
         start.find_first_of("{[") != start.find_first_not_of("\xef\xbb\xbf \t\r\n");
}

}  // namespace

bool OtherRuns::operator()(const std::string& path) {
  if (std::filesystem::is_directory(path)) return support::capture::is_folder(path);
  const ingest::ProfileTraces traces = traces_in(path);
  if (traces == ingest::ProfileTraces::json) return true;
  return (traces == ingest::ProfileTraces::other_output || may_be_broken_profile(path)) && is_beside_profile(path);
}

bool OtherRuns::is_beside_profile(const std::filesystem::path& path) {
  if (!path.has_extension()) return false;
  const auto [known, is_new] = has_profile_.try_emplace({path.parent_path(), path.extension()});
  if (!is_new) return known->second;
  known->second = std::ranges::any_of(std::filesystem::directory_iterator(path.parent_path()), [&](const auto& entry) {
    return entry.path().extension() == path.extension() && entry.is_regular_file() &&
           traces_in(entry.path()) == ingest::ProfileTraces::json;
  });
  return known->second;
}

}  // namespace gatord::loader

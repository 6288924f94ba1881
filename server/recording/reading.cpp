#include "server/recording/reading.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/recording/annotations.hpp"
#include "support/error.hpp"
#include "support/files/folder.hpp"

namespace gatord::recording {
namespace {

constexpr std::size_t first_bytes = 32;

void require_recording(support::InputFile& file) {
  const protocol::Bytes start = file.peek(protocol::header_size + 4);
  if (protocol::begins_with_acknowledgement(start)) {
    throw support::Error(file.name() +
                         " is not a recording: it holds the server's packets, as Arm NN's incoming capture file does. "
                         "Open the outgoing one.");
  }
  if (const auto lack = protocol::lack_of_recording(start)) file.refuse("a recording (" + *lack + ')');
}

}  // namespace

Reading::Reading(const std::vector<std::string>& paths) {
  for (const std::string& path : paths)
    std::ranges::move(support::files_of(path, "recording", {protocol::pipe_extension, protocol::annotation_extension},
                                        protocol::is_recording),
                      std::back_inserter(files_));
  std::map<std::tuple<std::string, std::uint32_t, bool>, std::size_t> processes;
  std::set<std::string> joined;
  for (const std::string& path : files_) {
    std::error_code ignored;
    const bool can_be_read_twice = std::filesystem::is_regular_file(path, ignored) && path != "-";
    const auto greeting =
        can_be_read_twice ? protocol::greeting_of(support::InputFile(path).peek(first_bytes)) : std::nullopt;
    std::size_t position = sources_.size();
    if (greeting) {
      const std::filesystem::path whole = std::filesystem::absolute(path).lexically_normal();
      // A file that is named twice is no further thread.
      if (!joined.insert(whole).second) continue;
      position = processes.try_emplace({whole.parent_path(), greeting->process, greeting->is_gator_py}, position)
                     .first->second;
    }
    if (position == sources_.size()) sources_.emplace_back();
    sources_[position].push_back(path);
  }
}

mock::Agent Reading::next(const ReadOptions& options) {
  if (!file_) {
    const Source& source = sources_.at(next_source_++);
    auto first = std::make_unique<support::InputFile>(source.front());
    if (protocol::annotate::looks_like_greeting(first->peek(first_bytes))) {
      mock::Agent agent = read_annotations(std::move(first), source, options);
      agent.id = ++last_id_;
      return agent;
    }
    require_recording(*first);
    file_ = std::move(first);
    streams_ = 0;
    if (options.on_file) options.on_file(*file_);
  }
  return next_of_pipe(options);
}

mock::Agent Reading::next_of_pipe(const ReadOptions& options) {
  support::InputFile& file = *file_;
  model::AgentModel model(options.model);
  ingest::PipeReader reader(model, options.observer);
  reader.end_at_next_stream();
  reader.feed(std::exchange(start_, {}));
  while (reader.next_stream() == nullptr && !file.peek().empty()) {
    file.skip(reader.feed(file.peek()));
    if (options.after_read) options.after_read(file.offset());
  }
  reader.finish();
  const bool is_last = reader.next_stream() == nullptr;
  mock::Agent agent = model.snapshot();
  agent.id = ++last_id_;
  agent.source = ++streams_ == 1 && is_last ? file.name() : fmt::format("{}, stream {}", file.name(), streams_);
  if (is_last)
    file_.reset();
  else
    start_ = *reader.next_stream();
  return agent;
}

mock::Agent Reading::next_whole_file(const ReadOptions& options) {
  mock::Agent agent = next(options);
  if (file_)
    throw support::Error(fmt::format("{} holds several recordings that were joined: a second begins at byte {}",
                                     file_->name(), agent.bytes));
  return agent;
}

mock::Agent read_one(const std::string& path, const mock::Limits& limits) {
  Reading reading({path});
  mock::Agent agent = reading.next_whole_file({{limits}});
  if (reading.has_more()) throw support::Error(path + " holds the recordings of several agents");
  return agent;
}

}  // namespace gatord::recording

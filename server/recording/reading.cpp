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
  if (!streams_.file) {
    const Source& source = sources_.at(next_source_++);
    auto first = std::make_unique<support::InputFile>(source.front());
    if (protocol::annotate::looks_like_greeting(first->peek(first_bytes))) {
      mock::Agent agent = read_annotations(std::move(first), source, options);
      agent.id = ++last_id_;
      return agent;
    }
    require_recording(*first);
    ahead_ = {options.model.listener != nullptr ? first->second_reader() : nullptr};
    streams_ = {std::move(first)};
    streams_read_ = 0;
    if (options.on_file) options.on_file(*streams_.file);
  }
  return next_of_pipe(options);
}

bool Reading::Streams::read_next(model::AgentModel& model, const ReadOptions& options) {
  ingest::PipeReader reader(model, options.observer);
  reader.end_at_next_stream();
  reader.feed(std::exchange(start, {}));
  while (reader.next_stream() == nullptr && !file->peek().empty()) {
    file->skip(reader.feed(file->peek()));
    if (options.after_read) options.after_read(file->offset());
  }
  reader.finish();
  if (reader.next_stream() != nullptr) start = *reader.next_stream();
  return reader.next_stream() != nullptr;
}

mock::Agent Reading::next_of_pipe(const ReadOptions& options) {
  model::Options model_options = options.model;
  if (ahead_.file) {
    model::AgentModel earlier({options.model.limits});
    ahead_.read_next(earlier, {});
    model_options.hindsight = earlier.timeline.hindsight();
  }
  model::AgentModel model(model_options);
  const bool has_next = streams_.read_next(model, options);
  mock::Agent agent = model.snapshot();
  agent.id = ++last_id_;
  const std::string& name = streams_.file->name();
  ++streams_read_;
  agent.source = streams_read_ == 1 && !has_next ? name : fmt::format("{}, stream {}", name, streams_read_);
  if (!has_next) streams_ = {};
  return agent;
}

mock::Agent Reading::next_whole_file(const ReadOptions& options) {
  mock::Agent agent = next(options);
  if (streams_.file)
    throw support::Error(fmt::format("{} holds several recordings that were joined: a second begins at byte {}",
                                     streams_.file->name(), agent.bytes));
  return agent;
}

mock::Agent read_one(const std::string& path, const mock::Limits& limits) {
  Reading reading({path});
  mock::Agent agent = reading.next_whole_file({{limits}});
  if (reading.has_more()) throw support::Error(path + " holds the recordings of several agents");
  return agent;
}

}  // namespace gatord::recording

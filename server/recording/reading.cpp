#include "server/recording/reading.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/reader.hpp"
#include "support/error.hpp"
#include "support/files/folder.hpp"

namespace gatord::recording {
namespace {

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
  const auto is_recording = [](protocol::Bytes start) { return !protocol::lack_of_recording(start); };
  for (const std::string& path : paths)
    std::ranges::move(support::files_of(path, "recording", ".pipe", is_recording), std::back_inserter(files_));
}

mock::Agent Reading::next(const ReadOptions& options) {
  if (!file_) {
    require_recording(file_.emplace(files_.at(next_file_++)));
    streams_ = 0;
    if (options.on_file) options.on_file(*file_);
  }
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

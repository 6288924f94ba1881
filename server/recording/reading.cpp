#include "server/recording/reading.hpp"

#include <fmt/format.h>

#include "server/ingest/pipe/reader.hpp"
#include "support/error.hpp"

namespace gatord::recording {

Reading::Reading(support::InputFile& file) : file_(file) {
  const protocol::Bytes start = file.peek(protocol::header_size + 4);
  if (protocol::begins_with_acknowledgement(start)) {
    throw support::Error(file.name() +
                         " is not a recording: it holds the server's packets, as Arm NN's incoming capture file does. "
                         "Open the outgoing one.");
  }
  if (const auto lack = protocol::lack_of_recording(start)) file.refuse("a recording (" + *lack + ')');
}

mock::Agent Reading::next(const ReadOptions& options, mock::AgentId id) {
  model::AgentModel model(options.model);
  ingest::PipeReader reader(model, options.observer);
  reader.end_at_next_stream();
  reader.feed(start_);
  while (reader.next_stream() == nullptr && !file_.peek().empty()) {
    file_.skip(reader.feed(file_.peek()));
    if (options.after_read) options.after_read(file_.offset());
  }
  reader.finish();
  has_more_ = reader.next_stream() != nullptr;
  if (has_more_) start_ = *reader.next_stream();
  mock::Agent agent = model.snapshot();
  agent.id = id;
  agent.source = ++streams_ == 1 && !has_more_ ? file_.name() : fmt::format("{}, stream {}", file_.name(), streams_);
  return agent;
}

mock::Agent read_one(const std::string& path, const mock::Limits& limits) {
  support::InputFile file(path);
  Reading reading(file);
  mock::Agent agent = reading.next({{limits}}, 1);
  if (reading.has_more())
    throw support::Error(fmt::format("{} holds several recordings that were joined: a second begins at byte {}",
                                     file.name(), agent.bytes));
  return agent;
}

}  // namespace gatord::recording

#include "server/recording/reading.hpp"

#include "server/ingest/pipe/reader.hpp"

namespace gatord::recording {

mock::Agent read(support::InputFile& file, const ReadOptions& options, mock::AgentId id) {
  if (const auto lack = protocol::lack_of_recording(file.peek(protocol::header_size + 4)))
    file.refuse("a recording (" + *lack + ')');
  model::AgentModel model(options.model);
  ingest::PipeReader reader(model, options.observer);
  for (protocol::Bytes part = file.peek(); !part.empty(); part = file.peek()) {
    reader.feed(part);
    file.skip(part.size());
    if (options.after_read) options.after_read(file.offset());
  }
  reader.finish();
  mock::Agent agent = model.snapshot();
  agent.id = id;
  agent.source = file.name();
  return agent;
}

}  // namespace gatord::recording

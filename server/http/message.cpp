#include "server/http/message.hpp"

#include "support/text/json_writer.hpp"

namespace gatord::http {

Response error_response(unsigned status, std::string_view message) {
  return {status, support::json_object([&](support::JsonWriter& json) { json.field("error", message); })};
}

}  // namespace gatord::http

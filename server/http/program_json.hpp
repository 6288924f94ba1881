#pragma once

// How a supervisor tells another process's server of its program's end.

#include <boost/json/value.hpp>

#include "server/session/program_end.hpp"

namespace gatord::http {

boost::json::value json_of(session::ProgramEnd end);
/// Throws std::invalid_argument if it is not what `json_of` gives.
session::ProgramEnd program_end_in(const boost::json::value& json);

}  // namespace gatord::http

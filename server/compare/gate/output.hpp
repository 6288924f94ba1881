#pragma once

#include <string>

#include "server/compare/gate/gate.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::compare {

std::string gate_text(const GateResult& result, const support::Terminal& terminal);
void write_gate_json(const GateResult& result, const support::Sink& sink);
std::string gate_junit(const GateResult& result);
std::string gate_markdown(const GateResult& result);

}  // namespace gatord::compare

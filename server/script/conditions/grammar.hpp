#pragma once

//   condition = figure comparison (value | figure) ["+-" tolerance] ["warmup" N]
//   figure    = subject [name] {filter} [measure] {filter}

#include <cstdint>

#include "server/script/conditions/condition.hpp"
#include "server/script/words.hpp"

namespace gatord::script {

/// These throw with the reason.
Condition read_condition(Words& words);
Figure read_figure(Words& words);
std::uint32_t read_warmup(Words& words);

}  // namespace gatord::script

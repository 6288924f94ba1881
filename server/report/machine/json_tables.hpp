#pragma once

#include "gatord/mock/snapshot.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// The field `tables`: the console's tables of layers and spans in each of their groupings, for the page.
void write_tables(support::JsonWriter& json, const mock::Agent& agent);

}  // namespace gatord::report

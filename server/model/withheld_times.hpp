#pragma once

// After `wrong-clock` it is not known which of two clocks is the wrong one. So all times of spans and jobs are
// withheld, and all counts stay.

#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::model {

void doubt_all_times(std::vector<mock::Gap>& gaps);
void withhold_times(mock::Agent& agent);

}  // namespace gatord::model

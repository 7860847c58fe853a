#pragma once

#include <string>
#include <vector>

namespace incremental_load::bench {

struct ChartPoint {
  double share;  // of the rows changed
  double run;    // milliseconds
  double refresh;
};

// An SVG image of run time against the share of rows changed, beside a full refresh.
std::string chart_svg(const std::vector<ChartPoint>& points, const std::string& caption);

}  // namespace incremental_load::bench

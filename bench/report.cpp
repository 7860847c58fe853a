#include "bench/report.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace incremental_load::bench {

using support::fill;

double milliseconds_of(support::Connection& connection, const std::string& sql) {
  const support::Stopwatch stopwatch;
  connection.execute(sql);
  return stopwatch.seconds() * 1000;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

std::string rounded(double value) {
  const int decimals =
      value <= 0 ? 0 : std::max(0, 2 - static_cast<int>(std::floor(std::log10(value))));
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

void Report::add(const Comparison& comparison) {
  if (comparison.measurements.empty()) return;
  const bool is_speedup = comparison.ratio == Comparison::Ratio::kTimesFaster;
  const std::string unit = is_speedup ? "x faster" : "x its time";
  std::cout << fill("\n## {0}\n\n| | ms | {1}, ms | {2} | |\n|---|--:|--:|--:|---|\n",
                    {comparison.work, comparison.against, unit});
  std::vector<double> ratios;
  for (const Measurement& row : comparison.measurements) {
    ratios.push_back(is_speedup ? row.theirs / row.ours : row.ours / row.theirs);
    std::cout << fill(
        "| {0} | {1} | {2} | {3} | {4} |\n",
        {row.name, rounded(row.ours), rounded(row.theirs), rounded(ratios.back()), row.note});
  }
  std::string result = rounded(geometric_mean(ratios)) + unit;
  if (ratios.size() > 1) {
    const auto worst =
        is_speedup ? std::ranges::min_element(ratios) : std::ranges::max_element(ratios);
    result += fill(" as a geometric mean; at worst {0}x ({1})",
                   {rounded(*worst), comparison.measurements[worst - ratios.begin()].name});
  }
  add_line(comparison.work, comparison.against, result);
}

void Report::add_line(const std::string& work, const std::string& against,
                      const std::string& result) {
  std::cout << '\n' << work << ": " << result << '\n';
  summary_ += fill("| {0} | {1} | {2} |\n", {work, against, result});
}

void Report::print_summary() const {
  std::cout << "\n## Summary\n\n| Work | Against | Result |\n|---|---|---|\n" << summary_;
}

}  // namespace incremental_load::bench

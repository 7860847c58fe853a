// Timing, and the Markdown tables that the benchmark prints.
#pragma once

#include <string>
#include <vector>

#include "support/connection.hpp"

namespace incremental_load::bench {

double milliseconds_of(support::Connection& connection, const std::string& sql);
double median(std::vector<double> values);
double geometric_mean(const std::vector<double>& values);

// Three significant digits, or more before the point.
std::string rounded(double value);

struct Measurement {
  std::string name;
  double ours;  // milliseconds
  double theirs;
  std::string note = {};
};

struct Comparison {
  enum class Ratio { kTimesFaster, kTimesTheirTime };

  std::string work;
  std::string against;
  Ratio ratio;
  std::vector<Measurement> measurements = {};
};

class Report {
 public:
  // Prints the comparison's table, and keeps a line for the summary.
  void add(const Comparison& comparison);
  void add_line(const std::string& work, const std::string& against, const std::string& result);
  void print_summary() const;

 private:
  std::string summary_;
};

}  // namespace incremental_load::bench
